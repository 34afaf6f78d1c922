package dev.flushpoint.agent.watch;

import dev.flushpoint.agent.fault.outage.ScratchServiceSource;
import dev.flushpoint.api.outage.ScratchNames;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.lang.annotation.Target;
import java.net.InetSocketAddress;
import java.util.Optional;

/** Asks the API server for an outage's scratch Services. */
public record ScratchLookup(KubernetesClient client, String namespace, ScratchNames names)
        implements ScratchServiceSource {
    @Override
    public Optional<Target> created() {
        return find(names.created());
    }

    @Override
    public Optional<Target> changed() {
        return find(names.changed());
    }

    private Optional<Target> find(String name) {
        try {
            return DesiredRoutesBuilder.of(
                            "", PagedList.services(client, namespace, name), PagedList.slices(client, namespace, name))
                    .routes()
                    .entrySet()
                    .stream()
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
