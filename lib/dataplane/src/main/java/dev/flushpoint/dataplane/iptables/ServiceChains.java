package dev.flushpoint.dataplane.iptables;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimap;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Chains;
import dev.flushpoint.dataplane.rules.Frontend;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Finds single Services' chains in a nat table, and takes backends out of them. */
final class ServiceChains {
    private final Table nat;
    private final ListMultimap<Frontend, String> entries = ArrayListMultimap.create();

    ServiceChains(Table nat, IpFamily family) {
        this.nat = nat;
        Stream.of("KUBE-SERVICES", "KUBE-NODEPORTS")
                .flatMap(chain -> nat.rules(chain).stream())
                .forEach(rule -> rule.destination(family).ifPresent(to -> entries.put(to, rule.lastWord())));
    }

    private Set<String> of(Frontend frontend) {
        return Chains.reachable(
                entries.get(frontend),
                chain -> nat.rules(chain).stream()
                        .map(Rule::lastWord)
                        .filter(target -> Ownership.perService(nat, target))
                        .toList());
    }

    Multimap<Frontend, String> entries() {
        return entries;
    }

    /** The table without the jumps by which these frontends reach any other backend. */
    Table keepingOnly(Map<Frontend, Set<InetSocketAddress>> backends) {
        Table table = nat.copy();
        backends.forEach((frontend, kept) -> {
            for (String chain : of(frontend)) {
                List<Rule> rules = new ArrayList<>(table.rules(chain));
                if (rules.removeIf(rule -> translatesBeyond(rule.lastWord(), kept))) {
                    table.chains().put(chain, withCertainEnd(rules));
                }
            }
        });
        return table;
    }

    private boolean translatesBeyond(String chain, Set<InetSocketAddress> kept) {
        return nat.rules(chain).stream()
                .flatMap(rule -> rule.option("--to-destination").stream())
                .map(Frontend::backend)
                .anyMatch(backend -> !kept.contains(backend));
    }

    /** The last backend must take whatever the others have left. */
    private static List<Rule> withCertainEnd(List<Rule> rules) {
        if (!rules.isEmpty()) {
            String last = rules.removeLast().text();
            rules.add(new Rule(last.replaceFirst("-m statistic --mode random --probability \\S+ ", "")));
        }
        return rules;
    }
}
