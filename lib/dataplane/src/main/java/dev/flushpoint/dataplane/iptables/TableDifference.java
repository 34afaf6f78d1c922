package dev.flushpoint.dataplane.iptables;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Sets;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Frontend;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Holds for the frontends whose packets may end differently in two states of a table. */
final class TableDifference implements Predicate<Frontend> {
    private final IpFamily family;
    private final Set<Frontend> destinations = new HashSet<>();
    private final Set<Frontend> portsOfAddresses;
    private boolean everyFrontend;

    /**
     * A rule for one destination, and how many general rules are ahead of it. kube-proxy's order is otherwise random.
     */
    private record Placed(Rule rule, int generalAhead) {}

    /** A chain's general rules, and those that are for one destination. */
    private record Sorted(List<Rule> general, ListMultimap<Frontend, Placed> byDestination) {}

    TableDifference(Table before, Table now, IpFamily family) {
        this.family = family;
        List<String> common = Stream.concat(Table.BUILT_IN.stream(), Ownership.sharedChains(now).stream())
                .toList();
        common.stream()
                .filter(chain -> !before.rules(chain).equals(now.rules(chain)))
                .forEach(chain -> compare(before, now, chain));
        if (!everyFrontend) {
            Set<String> leading = leadingToAChange(before, now);
            common.stream()
                    .flatMap(chain -> now.rules(chain).stream())
                    .filter(rule -> !leading.isEmpty() && leading.contains(rule.lastWord()))
                    .forEach(rule ->
                            rule.destination(family).ifPresentOrElse(destinations::add, () -> everyFrontend = true));
        }
        portsOfAddresses = destinations.stream().map(Frontend::atAnyAddress).collect(Collectors.toSet());
    }

    private void compare(Table before, Table now, String chain) {
        if (everyFrontend) {
            return;
        }
        Sorted old = sorted(before.rules(chain));
        Sorted current = sorted(now.rules(chain));
        everyFrontend = !old.general.equals(current.general);
        Sets.union(old.byDestination.keySet(), current.byDestination.keySet()).stream()
                .filter(to -> !old.byDestination.get(to).equals(current.byDestination.get(to)))
                .forEach(destinations::add);
    }

    private Sorted sorted(List<Rule> rules) {
        Sorted sorted = new Sorted(new ArrayList<>(), ArrayListMultimap.create());
        for (Rule rule : rules) {
            rule.destination(family)
                    .ifPresentOrElse(
                            to -> sorted.byDestination.put(to, new Placed(rule, sorted.general.size())),
                            () -> sorted.general.add(rule));
        }
        return sorted;
    }

    /** The Services' chains that have changed, and those that lead to one. */
    private static Set<String> leadingToAChange(Table before, Table now) {
        Set<String> found = new HashSet<>();
        now.chains().forEach((chain, rules) -> {
            if (!rules.equals(before.chains().get(chain)) && Ownership.perService(now, chain)) {
                found.add(chain);
            }
        });
        // kube-proxy's jumps go from FW to EXT (once XLB) to SVC or SVL to SEP, so one pass for each level finds them
        // all.
        for (String level :
                found.isEmpty() ? List.<String>of() : List.of("KUBE-SV", "KUBE-EXT", "KUBE-XLB", "KUBE-FW")) {
            now.chains().forEach((chain, rules) -> {
                if (chain.startsWith(level) && rules.stream().anyMatch(rule -> found.contains(rule.lastWord()))) {
                    found.add(chain);
                }
            });
        }
        return found;
    }

    /** A rule that names no address applies at every address, and one that names an address may hit a NodePort. */
    @Override
    public boolean test(Frontend frontend) {
        return everyFrontend
                || destinations.contains(frontend)
                || destinations.contains(frontend.atAnyAddress())
                || portsOfAddresses.contains(frontend);
    }
}
