package dev.flushpoint.dataplane.iptables;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.Iterables;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import dev.flushpoint.dataplane.evaluate.Destination;
import dev.flushpoint.dataplane.evaluate.RuleEvaluator;
import dev.flushpoint.dataplane.evaluate.RuleSet;
import dev.flushpoint.dataplane.evaluate.Step;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Client;
import dev.flushpoint.dataplane.rules.Frontend;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** kube-proxy's chains and hooks in the nat and filter tables. A chain's name starts with its table's: "nat OUTPUT". */
final class IptablesRuleSet implements RuleSet {
    private final IptablesSnapshot snapshot;
    private final IpSetMatcher sets;
    private final IpFamily family;
    private final Map<String, RuleIndex> indexes = new HashMap<>();

    IptablesRuleSet(IptablesSnapshot snapshot, IpSetMatcher sets) {
        this.snapshot = snapshot;
        this.sets = sets;
        family = snapshot.iptables().family();
    }

    /** Whether a built-in chain hands a client's connections to one of kube-proxy's chains, and that has rules. */
    boolean hooked(String table, String builtIn, String chain, Client client) {
        return !snapshot.named(table).rules(chain).isEmpty()
                && RuleEvaluator.leadsTo(this, table + " " + builtIn, table + " " + chain, client, family);
    }

    @Override
    public List<String> hooks(Client client, Destination to) {
        if (client != Client.NODE) {
            return List.of("nat PREROUTING", to.local() ? "filter INPUT" : "filter FORWARD");
        }
        return to.local()
                ? List.of("nat OUTPUT", "filter OUTPUT", "filter INPUT")
                : List.of("nat OUTPUT", "filter OUTPUT");
    }

    @Override
    public String dispatch() {
        return "nat KUBE-SERVICES";
    }

    @Override
    public String postrouting() {
        return "nat POSTROUTING";
    }

    @Override
    public List<List<Step>> rules(String qualified, Destination to) {
        RuleIndex known = indexes.get(qualified);
        if (known != null) {
            return known.candidates(to);
        }
        Table table = snapshot.named(qualified.substring(0, qualified.indexOf(' ')));
        String chain = qualified.substring(table.name().length() + 1);
        Function<Rule, List<Step>> parse = rule -> new RuleParser(table, chain, rule, family, sets).parse();
        if (Table.builtIn(chain) || Ownership.shared(table, chain)) {
            return indexes.computeIfAbsent(qualified, _ -> new RuleIndex(own(table, chain), parse))
                    .candidates(to);
        }
        return List.copyOf(Lists.transform(table.rules(chain), parse::apply));
    }

    private static List<Rule> own(Table table, String chain) {
        return table.rules(chain).stream()
                .filter(rule -> !Table.builtIn(chain) || Ownership.hook(table, rule))
                .toList();
    }

    @Override
    public Optional<String> describe(String chain) {
        if (!chain.startsWith("nat ") || chain.startsWith("nat KUBE-SEP-") || chain.equals("nat KUBE-MARK-MASQ")) {
            return Optional.empty();
        }
        String name = chain.substring("nat ".length());
        return Optional.of(Table.builtIn(name) ? "hook " + chain : "chain " + name);
    }

    /** The frontends that the shared chains have a rule for. */
    Stream<Frontend> frontends() {
        return Stream.of(snapshot.named("nat"), snapshot.named("filter"))
                .flatMap(table -> Stream.of("KUBE-SERVICES", "KUBE-NODEPORTS", "KUBE-EXTERNAL-SERVICES")
                        .flatMap(chain -> table.rules(chain).stream())
                        .filter(rule -> Ownership.perService(table, rule.target())
                                || rule.target().equals("REJECT")
                                || rule.target().equals("DROP")))
                .flatMap(rule -> rule.destination(family).stream());
    }

    /** Finds a shared chain's few rules that can match one destination, among thousands. */
    private final class RuleIndex {
        private final List<Rule> rules;
        private final Function<Rule, List<Step>> parse;
        /** By position, the rules that are not for one destination. */
        private final NavigableMap<Integer, List<Step>> general = new TreeMap<>();

        private final ListMultimap<Frontend, Integer> byDestination = ArrayListMultimap.create();

        RuleIndex(List<Rule> rules, Function<Rule, List<Step>> parse) {
            this.rules = rules;
            this.parse = parse;
            for (int i = 0; i < rules.size(); i++) {
                int position = i;
                rules.get(i)
                        .destination(family)
                        .ifPresentOrElse(
                                frontend -> byDestination.put(frontend, position),
                                () -> general.put(position, parse.apply(rules.get(position))));
            }
        }

        List<List<Step>> candidates(Destination to) {
            if (byDestination.isEmpty()) {
                return List.copyOf(general.values());
            }
            NavigableMap<Integer, List<Step>> found = new TreeMap<>(general);
            for (int position :
                    Iterables.concat(byDestination.get(to.asAddress()), byDestination.get(to.asNodePort()))) {
                found.put(position, parse.apply(rules.get(position)));
            }
            return List.copyOf(found.values());
        }
    }
}
