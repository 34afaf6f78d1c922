package dev.flushpoint.dataplane.nftables;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import dev.flushpoint.dataplane.linux.NftSocket;
import dev.flushpoint.dataplane.rules.Chains;
import dev.flushpoint.dataplane.rules.RuleChange;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Writes a saved table's rules back. A large table goes in batches, because the time and memory of one transaction grow
 * faster than its size. After any batch the table is as after a flush and a partial sync, so a later repair can go on.
 */
record NftRestore(Nftables nft, NftTable saved) {
    /** About a thousand Services. Each batch first loads the table's chains and sets, so smaller ones are slower. */
    private static final int CHAINS_IN_A_BATCH = 6_000;
    /** Planning so many takes long enough for kube-proxy to write meanwhile. */
    private static final int SLOW_TO_PLAN = 1_000;
    /** It rejects what no Service's chain has translated, so it must not be back before those are. */
    static final String LAST_CHAIN = "cluster-ips-check";

    /** For a table that is gone, or has no chain. */
    RuleChange recreate(NftTable now) {
        return write(creation(now), lostChains(_ -> true, saved.withoutRules()), true);
    }

    /** @param emptied the chains that may have lost their rules */
    RuleChange refill(Predicate<String> emptied, NftTable now) {
        return write("", lostChains(emptied, now), true);
    }

    /** Makes each saved chain and set as it was. */
    RuleChange overwrite(NftTable now) {
        if (now.chains().isEmpty()) {
            return recreate(now);
        }
        List<String> changed = saved.chains().keySet().stream()
                .filter(chain -> !saved.rules(chain).equals(now.rules(chain)))
                .toList();
        // Adding a table that is there ends its dormant state.
        String wake = now.dormant() ? "add table " + nft.table() + "\n" : "";
        return write(wake + declarations(now) + elementChanges(now), changed, false);
    }

    /** A Service's chain counts only if a shared chain leads to it, which leaves out what kube-proxy has dropped. */
    private List<String> lostChains(Predicate<String> emptied, NftTable now) {
        Set<String> lost = new LinkedHashSet<>();
        Chains.reachable(now.sharedChains(), chain -> {
            List<String> old = saved.rules(chain);
            boolean empty = now.chains().containsKey(chain) && now.rules(chain).isEmpty();
            if (empty && emptied.test(chain) && !old.isEmpty() && old.stream().allMatch(now::hasAllNamedIn)) {
                lost.add(chain);
                return now.targets(old);
            }
            return now.targets(now.rules(chain));
        });
        return List.copyOf(lost);
    }

    /** The chains that the first transaction may leave empty. */
    static boolean goesInABatch(String chain) {
        return NftTable.perService(chain) || chain.equals(LAST_CHAIN);
    }

    /** No Service may work before the chain that enforces its source ranges does. */
    static boolean goesFirst(String chain) {
        return !goesInABatch(chain) || chain.startsWith("firewall-");
    }

    /** 'create' fails if kube-proxy has just written the table again, which then stays as it is. */
    private String creation(NftTable now) {
        String create = "create table %s { %s }\n".formatted(nft.table(), statements(saved.properties()));
        return (now.exists() ? "" : create) + declarations(now);
    }

    /** Declares the missing sets with their elements, and the missing chains without their rules. */
    private String declarations(NftTable now) {
        StringBuilder blocks = new StringBuilder();
        Maps.filterKeys(saved.sets(), set -> !now.sets().containsKey(set)).forEach((name, set) -> {
            String elements = set.elements().isEmpty()
                    ? ""
                    : "elements = { " + String.join(", ", set.elements().values()) + " }; ";
            blocks.append(set.keyword() + " " + name + " { " + statements(set.declaration()) + elements + "}\n");
        });
        Maps.filterKeys(saved.chains(), chain -> !now.chains().containsKey(chain))
                .forEach((name, chain) ->
                        blocks.append("chain " + name + " { " + statements(chain.declaration()) + "}\n"));
        return blocks.isEmpty() ? "" : "table " + nft.table() + " {\n" + blocks + "}\n";
    }

    private static String statements(List<String> lines) {
        return lines.stream().map(line -> line + "\n").collect(Collectors.joining());
    }

    private String elementChanges(NftTable now) {
        StringBuilder script = new StringBuilder();
        for (String set : saved.sets().keySet()) {
            if (now.sets().containsKey(set) && !NftTable.holdsClients(set)) {
                Map<String, String> wanted = saved.elements(set);
                Map<String, String> there = now.elements(set);
                Maps.filterEntries(there, element -> !wanted.entrySet().contains(element))
                        .forEach((key, _) -> script.append(nft.command("delete element", set, "{ " + key + " }")));
                Maps.filterEntries(wanted, element -> !there.entrySet().contains(element))
                        .forEach((_, text) -> script.append(nft.command("add element", set, "{ " + text + " }")));
            }
        }
        return script.toString();
    }

    /**
     * @param start commands for the first transaction
     * @param onlyIfEmpty whether a batch leaves out the chains that kube-proxy has written or deleted by then
     */
    private RuleChange write(String start, List<String> chains, boolean onlyIfEmpty) {
        if (start.isEmpty() && chains.isEmpty()) {
            return RuleChange.NONE;
        }
        return RuleChange.of(saved.countRules(chains) + " in table " + nft.table(), () -> {
            List<String> rest = chains.stream()
                    .filter(chain -> !goesFirst(chain))
                    .sorted(Comparator.comparing(LAST_CHAIN::equals))
                    .toList();
            int count = Math.max(1, Math.round(rest.size() / (float) CHAINS_IN_A_BATCH));
            List<List<String>> batches =
                    rest.isEmpty() ? List.of(rest) : Lists.partition(rest, Math.ceilDiv(rest.size(), count));
            List<String> first = Stream.concat(
                            chains.stream().filter(NftRestore::goesFirst), batches.getFirst().stream())
                    .toList();
            boolean checkFirst = onlyIfEmpty && start.isEmpty() && chains.size() > SLOW_TO_PLAN;
            nft.run(start + rules(checkFirst ? stillEmpty(first) : first));
            batches.stream().skip(1).forEach(batch -> nft.run(rules(onlyIfEmpty ? stillEmpty(batch) : batch)));
        });
    }

    private List<String> stillEmpty(List<String> chains) {
        try (NftSocket kernel = new NftSocket()) {
            return chains.stream()
                    .filter(chain -> kernel.isEmpty(nft.id(), chain))
                    .toList();
        }
    }

    private String rules(Collection<String> chains) {
        StringBuilder script = new StringBuilder();
        for (String chain : chains) {
            script.append(nft.command("flush chain", chain, ""));
            saved.rules(chain).forEach(rule -> script.append(nft.command("add rule", chain, rule)));
        }
        return script.toString();
    }
}
