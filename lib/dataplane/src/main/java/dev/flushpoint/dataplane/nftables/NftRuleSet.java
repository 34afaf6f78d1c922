package dev.flushpoint.dataplane.nftables;

import com.google.common.collect.ImmutableMap;
import dev.flushpoint.dataplane.evaluate.Destination;
import dev.flushpoint.dataplane.evaluate.RuleEvaluator;
import dev.flushpoint.dataplane.evaluate.RuleSet;
import dev.flushpoint.dataplane.evaluate.Step;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Chains;
import dev.flushpoint.dataplane.rules.Client;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The chains of kube-proxy's table. Only the running version's base chains count, since it never removes older ones.
 */
final class NftRuleSet implements RuleSet {
    static final List<String> DISPATCH = List.of("service-ips", "service-nodeports");
    private static final Pattern PER_SERVICE =
            Pattern.compile("(service|local|external|firewall|endpoint)-[A-Z2-7]{8}-.*");
    private static final String NO_ENDPOINTS = "no-endpoint-services";
    private static final String NO_ENDPOINTS_NODEPORTS = "no-endpoint-nodeports";
    static final String FIREWALL = "firewall-ips";
    /** The maps whose keys are frontends. */
    static final Set<String> BY_FRONTEND =
            Set.of("service-ips", "service-nodeports", NO_ENDPOINTS, NO_ENDPOINTS_NODEPORTS, FIREWALL);

    private static final String PRE_DNAT = "-pre-dnat";

    private final IpFamily family;
    private final NftTable table;
    private final NftSets sets;
    private final Map<String, List<List<Step>>> shared = new HashMap<>();
    private final boolean preDnatChains;
    /** From 1.36 no chain sets the mark for the others. An upgrade can leave that chain behind. */
    private final boolean marksInPlace;

    NftRuleSet(IpFamily family, NftTable table, int minor) {
        this.family = family;
        this.table = table;
        sets = new NftSets(family, table);
        marksInPlace = minor >= 36 || minor == 0;
        // The two chains came with 1.34, and with patch releases of earlier versions (kubernetes#132456).
        preDnatChains = minor >= 34
                || Stream.of("filter-prerouting", "filter-output")
                        .anyMatch(chain -> !table.rules(chain + PRE_DNAT).isEmpty());
    }

    List<KernelRoutes.Hook> missingHooks() {
        return KernelRoutes.Hook.missing(ImmutableMap.of(
                "nat prerouting", hooked("nat-prerouting", "services", Client.OUTSIDE),
                "nat output", hooked("nat-output", "services", Client.NODE),
                "nat postrouting", hooked("nat-postrouting", "masquerading", Client.POD),
                "filter",
                        filterChains()
                                .allMatch(chain -> table.isBaseChain(chain)
                                        && !table.rules(chain).isEmpty())));
    }

    private boolean hooked(String baseChain, String chain, Client client) {
        return table.isBaseChain(baseChain) && RuleEvaluator.leadsTo(this, baseChain, chain, client, family);
    }

    private Stream<String> filterChains() {
        // 1.29 has neither the map for source ranges nor the two older chains.
        Stream<String> more = preDnatChains
                ? Stream.of("filter-prerouting" + PRE_DNAT, "filter-output" + PRE_DNAT)
                : Stream.of("filter-prerouting", "filter-output-post-dnat")
                        .filter(_ -> table.sets().containsKey(FIREWALL));
        return Stream.concat(Stream.of("filter-input", "filter-forward", "filter-output"), more);
    }

    /** The absent rules that masquerade, reject or filter for all Services. This names once what each would show. */
    List<String> missingShared() {
        Set<String> missing = new TreeSet<>();
        Map.of("masquerading", "(^| )masquerade", "mark-for-masquerade", "meta mark set", "reject-chain", "reject")
                .forEach((chain, words) -> {
                    if (table.chains().containsKey(chain)
                            && !(chain.equals("mark-for-masquerade") && marksInPlace)
                            && table.rules(chain).stream()
                                    .noneMatch(Pattern.compile(words).asPredicate())) {
                        missing.add("rule of the chain " + chain);
                    }
                });
        List<String> masquerading = table.rules("masquerading");
        if (masquerading.stream().anyMatch(rule -> rule.startsWith("masquerade"))
                && masquerading.stream().noneMatch(rule -> rule.endsWith(" return"))) {
            missing.add("rule that keeps unmarked packets from being masqueraded");
        }
        BiConsumer<String, Stream<String>> expect = (map, from) -> {
            if (table.sets().containsKey(map) && !reads(from.toList(), map)) {
                missing.add("rule that reads the " + (map.equals("cluster-ips") ? "set " : "map ") + map);
            }
        };
        expect.accept(FIREWALL, filterChains());
        expect.accept("cluster-ips", Stream.of("filter-forward"));
        expect.accept("cluster-ips", Stream.of("filter-output", "filter-output-post-dnat"));
        expect.accept(NO_ENDPOINTS_NODEPORTS, Stream.of("filter-input"));
        for (String chain : List.of("filter-input", "filter-forward", "filter-output")) {
            expect.accept(NO_ENDPOINTS, Stream.of(chain));
        }
        return List.copyOf(missing);
    }

    private boolean reads(List<String> from, String map) {
        return Chains.reachable(from, table::jumpsOf).stream()
                .flatMap(chain -> table.rules(chain).stream())
                .flatMap(NftTable::lookups)
                .anyMatch(map::equals);
    }

    /** The frontends that the maps have an element for. */
    Stream<Frontend> frontends() {
        // After a flush the maps are still full, and no rule reads them.
        if (table.chains().values().stream().allMatch(chain -> chain.rules().isEmpty())) {
            return Stream.empty();
        }
        return Stream.concat(DISPATCH.stream(), Stream.of(NO_ENDPOINTS, NO_ENDPOINTS_NODEPORTS))
                .flatMap(map -> sets.frontends(map).keySet().stream());
    }

    /**
     * Without the pre-DNAT chains, the kernel runs filter-output before the DNAT, and so drops the node's own
     * connections under a Local policy. kube-proxy wrote that, so it is no drift, and it is not modelled.
     */
    @Override
    public List<String> hooks(Client client, Destination to) {
        List<String> hooks = new ArrayList<>();
        if (client == Client.NODE) {
            hooks.add(preDnatChains ? "filter-output" + PRE_DNAT : "firewall-check");
        } else {
            hooks.add("filter-prerouting" + (preDnatChains ? PRE_DNAT : ""));
        }
        hooks.add(client == Client.NODE ? "nat-output" : "nat-prerouting");
        if (client == Client.NODE || !to.local()) {
            hooks.add(client == Client.NODE ? "filter-output" : "filter-forward");
        }
        if (to.local()) {
            hooks.add("filter-input");
        }
        return hooks;
    }

    @Override
    public String dispatch() {
        return "services";
    }

    @Override
    public String postrouting() {
        return "nat-postrouting";
    }

    @Override
    public List<List<Step>> rules(String chain, Destination to) {
        // A Service's own chains are not kept, since there are thousands.
        return NftTable.perService(chain) ? parse(chain) : shared.computeIfAbsent(chain, this::parse);
    }

    private List<List<Step>> parse(String chain) {
        return table.rules(chain).stream()
                .map(rule -> new NftRuleParser(family, sets, chain, rule).parse())
                .toList();
    }

    @Override
    public Optional<String> describe(String chain) {
        if (chain.startsWith("nat-")) {
            return Optional.of("hook " + chain.replace('-', ' '));
        }
        return Optional.of("chain " + chain)
                .filter(_ -> chain.equals(dispatch())
                        || (PER_SERVICE.matcher(chain).matches() && !chain.startsWith("endpoint-")));
    }
}
