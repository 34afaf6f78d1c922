package dev.flushpoint.dataplane.iptables;

import com.google.common.collect.ImmutableMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Names the missing rules that serve all Services. The evaluator shows most of these losses too, but once for each
 * Service, and not those that only matter under another owner's DROP policy.
 */
record SharedRules(Table nat, Table filter) {
    /** By filter chain, the built-in chains that must jump to it. */
    private static final Map<String, List<String>> FILTER_JUMPS = ImmutableMap.of(
            "KUBE-SERVICES",
            List.of("FORWARD", "OUTPUT"),
            "KUBE-EXTERNAL-SERVICES",
            List.of("INPUT", "FORWARD"),
            "KUBE-PROXY-FIREWALL",
            List.of("INPUT", "FORWARD", "OUTPUT"));

    private static final Map<String, List<String>> MASQUERADE_TARGETS =
            ImmutableMap.of("KUBE-MARK-MASQ", List.of("MARK"), "KUBE-POSTROUTING", List.of("RETURN", "MASQUERADE"));

    /** The rules that masquerade and that accept forwarded packets, which IPVS mode has too. */
    Stream<String> missingInAnyMode() {
        Stream<String> masquerade = MASQUERADE_TARGETS.entrySet().stream()
                .flatMap(chain -> chain.getValue().stream()
                        .filter(target -> withTarget(nat, chain.getKey(), target)
                                .noneMatch(rule -> rule.option("--match-set").isEmpty()))
                        .map(target -> "%s rule in nat %s".formatted(target, chain.getKey())));
        Stream<String> forward = Stream.of("--mark", "--ctstate")
                .filter(match -> withTarget(filter, "KUBE-FORWARD", "ACCEPT")
                        .allMatch(rule -> rule.option(match).isEmpty()))
                .map("ACCEPT rule with %s in filter KUBE-FORWARD"::formatted);
        return Stream.concat(masquerade, forward);
    }

    /** The jumps to the chains that reject and drop. Older versions lack some of these chains. */
    Stream<String> missingFilterJumps() {
        return FILTER_JUMPS.entrySet().stream()
                .filter(chain -> filter.chains().containsKey(chain.getKey()))
                .flatMap(chain -> chain.getValue().stream()
                        .filter(from -> withTarget(filter, from, chain.getKey())
                                .findAny()
                                .isEmpty())
                        .map(from -> "jump from filter %s to %s".formatted(from, chain.getKey())));
    }

    private static Stream<Rule> withTarget(Table table, String chain, String target) {
        return table.rules(chain).stream().filter(rule -> rule.target().equals(target));
    }
}
