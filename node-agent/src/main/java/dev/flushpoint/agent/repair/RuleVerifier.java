package dev.flushpoint.agent.repair;

import dev.flushpoint.agent.Poll;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.dataplane.DesiredRoutes;
import dev.flushpoint.agent.dataplane.Difference;
import dev.flushpoint.agent.dataplane.Snapshot;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.Reason;
import java.time.Duration;
import java.util.EnumMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Compares the kernel with the API. */
public record RuleVerifier(KubeProxy proxy, ClusterApi cluster) {

    public static Map<Family, Snapshot> snapshots(KubeProxy proxy, Set<Family> families) {
        Map<Family, Snapshot> found = new EnumMap<>(Family.class);
        families.forEach(family -> found.put(family, proxy.dataplane(family).read()));
        return found;
    }

    /** @throws Refusal unless kube-proxy is keeping up, and the rules match the API */
    public void requireSound(Set<Family> families) {
        if (!proxy.catchUp()) {
            throw new Refusal(
                    Reason.ProxyUnhealthy,
                    "%s has changes waiting that it has not written, so its syncs are failing or hanging. Read its log and mend that first."
                            .formatted(proxy.info().describe()));
        }
        Set<Difference> differences = differences(families);
        if (!differences.isEmpty()) {
            throw new Refusal(
                    Reason.RulesOutOfSync,
                    "The node's rules already differ from the API: %s. Restart kube-proxy on this node, then try again."
                            .formatted(Difference.summarize(differences)));
        }
    }

    /** The differences that last. On a busy cluster some update is always in flight, but never the same one. */
    public Set<Difference> differences(Set<Family> families) {
        Set<Difference> lasting = compare(families);
        Poll.until(proxy.reactionTime(), () -> {
            if (!lasting.isEmpty()) {
                Poll.sleep(Duration.ofMillis(250));
                lasting.retainAll(compare(families));
            }
            return lasting.isEmpty();
        });
        return lasting;
    }

    private Set<Difference> compare(Set<Family> families) {
        DesiredRoutes api = cluster.services();
        return families.stream()
                .flatMap(
                        family -> api.differences(proxy.dataplane(family).read().table()).stream())
                .collect(Collectors.toCollection(LinkedHashSet::new));
    }
}
