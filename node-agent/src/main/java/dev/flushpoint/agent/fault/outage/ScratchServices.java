package dev.flushpoint.agent.fault.outage;

import dev.flushpoint.agent.kube.KubernetesClusterApi;
import dev.flushpoint.api.outage.ScratchNames;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.Set;

/** Reads an outage's two scratch Services from the API server. A Service counts as absent until it has ready endpoints. */
record ScratchServices(KubernetesClusterApi cluster, String namespace, ScratchNames names) {
    /** A Service's ClusterIP, and its backends. */
    record Target(InetSocketAddress address, Set<InetSocketAddress> backends) {}

    Optional<Target> created() {
        return find(names.created());
    }

    Optional<Target> changed() {
        return find(names.changed());
    }

    private Optional<Target> find(String name) {
        try {
            return cluster.routesOf(namespace, name).routes().entrySet().stream()
                    .filter(route -> !route.getValue().allowed().isEmpty())
                    .findFirst()
                    .map(route -> new Target(
                            new InetSocketAddress(
                                    route.getKey().address(), route.getKey().port()),
                            route.getValue().allowed()));
        } catch (KubernetesClientException unreachable) {
            return Optional.empty();
        }
    }
}
