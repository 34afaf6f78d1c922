package dev.flushpoint.agent.watch.drift;

import com.google.common.collect.Maps;
import com.google.common.collect.Ordering;
import dev.flushpoint.agent.cni.Cni;
import dev.flushpoint.agent.cni.CniAgent;
import dev.flushpoint.agent.cni.Cnis;
import dev.flushpoint.agent.trace.RuleOwner;
import dev.flushpoint.api.Text;
import dev.flushpoint.dataplane.NftCommits;
import dev.flushpoint.dataplane.linux.NftSocket;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The other programs whose rules went together with kube-proxy's, and are still missing. The agent writes none of
 * those.
 *
 * @param chains by owner, some of the chains that lost rules
 * */
record OtherOwners(Map<String, List<NftCommits.Chain>> chains) {
    static final OtherOwners NONE = new OtherOwners(Map.of());

    private static final int NAMED = 10;
    private static final Set<String> IPTABLES_TABLES = Set.of("nat", "filter", "mangle", "raw", "security");

    /** A rule in one of these chains does not show whose it was. */
    private static final Set<String> BUILT_IN = Set.of("PREROUTING", "INPUT", "FORWARD", "OUTPUT", "POSTROUTING");

    static OtherOwners of(Collection<NftCommits.Chain> emptied) {
        Map<String, List<NftCommits.Chain>> chains = new TreeMap<>();

        // The chains of unknown owners in one table count as one owner's, named by the first.
        Map<String, String> unknown = new HashMap<>();
        for (NftCommits.Chain chain :
                Ordering.natural().onResultOf(NftCommits.Chain::name).sortedCopy(emptied)) {
            String table = chain.table().family() + " " + chain.table().name();
            Optional<RuleOwner> owner = RuleOwner.of(table, chain.name());
            boolean shared = IPTABLES_TABLES.contains(chain.table().name()) && BUILT_IN.contains(chain.name());
            if (!shared
                    && owner.filter(known -> known.role() == RuleOwner.Role.KUBE_PROXY)
                            .isEmpty()) {
                String name = owner.map(RuleOwner::name)
                        .orElseGet(() -> unknown.computeIfAbsent(
                                table,
                                _ -> "the owner of the chain %s in the table %s"
                                        .formatted(Text.printable(chain.name()), Text.printable(table))));
                chains.computeIfAbsent(name, _ -> new ArrayList<>()).add(chain);
            }
        }
        return new OtherOwners(chains).stillMissing();
    }

    /**
     * Asks the kernel. An owner's rules count as back once any of its chains has one, since a pod's chains go with the
     * pod.
     */
    OtherOwners stillMissing() {
        if (chains.isEmpty()) {
            return NONE;
        }
        try (NftSocket kernel = new NftSocket()) {
            Map<String, List<NftCommits.Chain>> missing = new TreeMap<>(Maps.filterValues(
                    chains,
                    own -> own.stream()
                            .allMatch(chain -> kernel.content(chain.table(), NftSocket.Kind.RULE, chain.name())
                                    .isEmpty())));
            return new OtherOwners(missing);
        }
    }

    List<Cni> cnis() {
        return Cnis.ALL.stream().filter(cni -> chains.containsKey(cni.name())).toList();
    }

    List<String> names() {
        return Text.first(
                NAMED,
                Stream.concat(cnis().stream().map(Cni::name), chains.keySet().stream())
                        .distinct()
                        .toList());
    }

    /** Sentences with a space before them, or nothing. */
    String describe() {
        return chains.isEmpty()
                ? ""
                : " Other owners' rules went too, which Flushpoint does not put back: %s.%s"
                        .formatted(
                                String.join("; ", names()),
                                cnis().stream()
                                        .map(cni -> " " + cni.withoutItsRules())
                                        .distinct()
                                        .collect(Collectors.joining()));
    }

    Optional<String> remedy() {
        return cnis().stream()
                .map(CniAgent::restart)
                .reduce((first, second) -> first + " " + second)
                .map(
                        restarts -> restarts
                                + " By itself it may restore only a part of its rules. If kube-proxy's rules are still missing, restart that too.");
    }
}
