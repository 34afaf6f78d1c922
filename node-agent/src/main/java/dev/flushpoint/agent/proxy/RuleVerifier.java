package dev.flushpoint.agent.proxy;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.api.Reason;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Difference;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;

/** Compares the kernel with the API. */
public final class RuleVerifier {
    private final KubeProxy proxy;
    private final ClusterApi cluster;
    private UnknownRules unknownRules = UnknownRules.NONE;

    public RuleVerifier(KubeProxy proxy, ClusterApi cluster) {
        this.proxy = proxy;
        this.cluster = cluster;
    }

    /** @throws Refusal unless kube-proxy is keeping up, and the rules match the API */
    public void requireInSync(Set<IpFamily> families) {
        if (!proxy.catchUp()) {
            throw new Refusal(
                    Reason.ProxyUnhealthy,
                    "%s has changes waiting that it has not written, so its syncs are failing or hanging. Read its log and fix that first."
                            .formatted(proxy.info().describe()));
        }
        Set<Difference> differences = differences(families);
        if (!differences.isEmpty()) {
            throw new Refusal(
                    Reason.RulesOutOfSync,
                    "The node's rules already differ from the API: %s. Restart kube-proxy on this node, then try again."
                            .formatted(Difference.summarize(differences)));
        }
        if (unknownRules.everyService()) {
            throw new Refusal(
                    Reason.UnsupportedDataPlane,
                    "A restore could not be checked on this node.%s Upgrade Flushpoint, or remove the rule if it is not kube-proxy's."
                            .formatted(unknownRules.describe()));
        }
    }

    /** Returns the differences that persist. On a busy cluster some update is always in flight, but only briefly. */
    public Set<Difference> differences(Set<IpFamily> families) {
        Set<Difference> lasting = compare(families, Set.of());
        proxy.clock().until(proxy.reactionTime(), () -> {
            if (!lasting.isEmpty()) {
                proxy.clock().sleep(Duration.ofMillis(250));
                lasting.retainAll(compare(families, lasting));
            }
            return lasting.isEmpty();
        });
        return lasting;
    }

    /** The Services that the last comparison had to leave out. */
    public UnknownRules unknownRules() {
        return unknownRules;
    }

    /** @param earlier differences for which the cache may be to blame; one Service that is current speaks for all */
    private Set<Difference> compare(Set<IpFamily> families, Set<Difference> earlier) {
        DesiredRoutes api = cluster.services(earlier.stream()
                .map(Difference::service)
                .filter(Objects::nonNull)
                .limit(1)
                .toList());
        List<KernelRoutes> tables = families.stream().map(proxy::routes).toList();
        unknownRules = UnknownRules.in(tables, api);
        return tables.stream()
                .flatMap(table -> api.differences(table).stream())
                .collect(Collectors.toCollection(LinkedHashSet::new));
    }
}
