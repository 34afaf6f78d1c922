package dev.flushpoint.dataplane.iptables;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Chains;
import dev.flushpoint.dataplane.rules.FlushScope;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Works out what a table should hold after a flush or a repair. Nothing here touches the kernel. */
final class TableEdits {
    private TableEdits() {}

    static Table flushed(Table before, IpFamily family, FlushScope scope) {
        Table after = before.copy();
        boolean nat = before.name().equals("nat");
        switch (scope.kind()) {
            case Service -> {
                Predicate<Rule> inScope = rule -> nat
                        && rule.destination(family)
                                .filter(scope.frontends()::contains)
                                .isPresent();
                removeRules(after, "KUBE-SERVICES", inScope);
                removeRules(after, "KUBE-NODEPORTS", inScope);
            }
            case Hooks -> removeHooks(after);
            case Rules, Filter -> {
                if (before.name().equals(scope.kind() == FlushScope.Kind.Rules ? "nat" : "filter")) {
                    empty(after);
                }
            }
            case Everything -> {
                empty(after);
                Set<String> stillUsed = after.chains().values().stream()
                        .flatMap(List::stream)
                        .map(Rule::target)
                        .collect(Collectors.toSet());
                after.chains().keySet().removeIf(chain -> Ownership.owned(after, chain) && !stillUsed.contains(chain));
            }
        }
        return after;
    }

    private static void empty(Table table) {
        removeHooks(table);
        table.chains().replaceAll((chain, rules) -> Ownership.owned(table, chain) ? List.of() : rules);
    }

    private static void removeHooks(Table table) {
        Table.BUILT_IN.forEach(chain -> removeRules(table, chain, rule -> Ownership.hook(table, rule)));
    }

    private static void removeRules(Table table, String chain, Predicate<Rule> unwanted) {
        table.chains()
                .computeIfPresent(
                        chain,
                        (_, rules) -> rules.stream().filter(unwanted.negate()).toList());
    }

    /**
     * A three-way merge of the table before the flush, as the flush left it, and now. The canary chains are not
     * restored, because their absence makes kube-proxy do a full sync.
     */
    static Table repaired(Table before, Table left, Table now) {
        Table wanted = now.copy();
        List<String> shared = before.chains().keySet().stream()
                .filter(chain -> Ownership.shared(before, chain))
                .toList();
        boolean rewritten = shared.stream()
                .anyMatch(chain ->
                        !now.rules(chain).isEmpty() && !now.rules(chain).equals(left.rules(chain)));
        // If kube-proxy deletes the very Service that was flushed, the shared chains look as the flush left them.
        rewritten |= !now.rules("KUBE-SERVICES").isEmpty()
                && left.chains().keySet().stream()
                        .anyMatch(chain -> Ownership.perService(left, chain)
                                && !left.rules(chain).isEmpty()
                                && !now.chains().containsKey(chain));
        for (String chain : shared) {
            // No sync leaves KUBE-SERVICES empty, so an empty chain was flushed on its own.
            boolean flushedAlone = before.name().equals("nat")
                    && chain.equals("KUBE-SERVICES")
                    && now.rules(chain).isEmpty();
            if ((!rewritten || flushedAlone) && !before.rules(chain).equals(left.rules(chain))) {
                wanted.chains().put(chain, before.rules(chain));
            }
            wanted.chains().putIfAbsent(chain, before.rules(chain));
        }
        // Only reachable chains are refilled, which leaves out endpoints that kube-proxy has dropped.
        Chains.reachable(shared, chain -> {
            if (Ownership.perService(before, chain)
                    && wanted.rules(chain).isEmpty()
                    && before.chains().containsKey(chain)) {
                wanted.chains().put(chain, before.rules(chain));
            }
            return wanted.rules(chain).stream()
                    .map(Rule::target)
                    .filter(target -> Ownership.owned(before, target))
                    .toList();
        });
        return withLostHooks(before, now, wanted);
    }

    /** The table with all of kube-proxy's chains as they were before, except the canary chain. */
    static Table restored(Table before, Table now) {
        Table wanted = now.copy();
        before.chains().forEach((chain, rules) -> {
            if (Ownership.owned(before, chain) && !chain.equals(Ownership.CANARY)) {
                wanted.chains().put(chain, rules);
            }
        });
        return withLostHooks(before, now, wanted);
    }

    private static Table withLostHooks(Table before, Table now, Table wanted) {
        for (String chain : before.chains().keySet()) {
            if (Table.builtIn(chain)
                    && before.rules(chain).stream()
                            .anyMatch(rule -> Ownership.hook(before, rule)
                                    && !now.rules(chain).contains(rule))) {
                wanted.chains().put(chain, withHooksInPlace(before, now, chain));
            }
        }
        return wanted;
    }

    /**
     * Moves hooks back behind other owners' rules, because kube-proxy inserts a recreated hook first. Removes new
     * copies of a hook.
     */
    static Table reordered(Table before, Table now) {
        Table wanted = now.copy();
        wanted.chains()
                .replaceAll((chain, rules) -> Table.builtIn(chain) ? withHooksInPlace(before, now, chain) : rules);
        // A jump to a chain that another program has deleted would fail the whole write.
        Table.BUILT_IN.forEach(chain -> removeRules(
                wanted,
                chain,
                rule -> Ownership.hook(before, rule) && !now.chains().containsKey(rule.target())));
        return wanted;
    }

    /**
     * The chain as it is now, with each hook behind the rules that preceded the hook before. A hook that is already
     * behind those rules is not moved, so a rule that was inserted ahead of the hook stays ahead.
     */
    private static List<Rule> withHooksInPlace(Table before, Table now, String chain) {
        List<Rule> old = before.rules(chain).stream().distinct().toList();
        List<Rule> rules = new ArrayList<>(now.rules(chain));
        for (int i = 0; i < old.size(); i++) {
            Rule hook = old.get(i);
            if (!Ownership.hook(before, hook)) {
                continue;
            }
            // kube-proxy checks for a hook and then inserts it, and a restore can write it in between.
            while (Collections.frequency(rules, hook) > Collections.frequency(before.rules(chain), hook)) {
                rules.remove(hook);
            }
            if (rules.indexOf(hook) < endOf(old.subList(0, i), rules)) {
                rules.remove(hook);
                int earliest = endOf(old.subList(0, i), rules);
                IntStream later = old.subList(i + 1, old.size()).stream().mapToInt(rules::indexOf);
                rules.add(later.filter(at -> at >= earliest).min().orElse(earliest), hook);
            }
        }
        return rules;
    }

    /** The index just after the last of the earlier rules that is still in the chain. */
    private static int endOf(List<Rule> earlier, List<Rule> chain) {
        return earlier.stream().mapToInt(chain::indexOf).max().orElse(-1) + 1;
    }
}
