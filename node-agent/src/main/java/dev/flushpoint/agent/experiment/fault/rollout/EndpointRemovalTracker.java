package dev.flushpoint.agent.experiment.fault.rollout;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.agent.OnChange;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.rollout.RolloutSettings;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import io.fabric8.kubernetes.api.model.discovery.v1.Endpoint;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/** Records when the pods behind one Service port leave its EndpointSlices, by this node's monotonic clock. */
final class EndpointRemovalTracker implements AutoCloseable {
    private final SharedIndexInformer<EndpointSlice> slices;
    private final IpFamily family;
    private final MonotonicClock clock;
    private final Map<InetSocketAddress, String> followed = new LinkedHashMap<>();
    private final Map<InetSocketAddress, Long> leftAt = new ConcurrentHashMap<>();
    private final Set<String> readyAtStart;

    EndpointRemovalTracker(
            KubernetesClient client,
            ServiceRef service,
            IpFamily family,
            Set<InetSocketAddress> backends,
            MonotonicClock clock) {
        this.clock = clock;
        this.family = family;
        slices = client.resources(EndpointSlice.class)
                .inNamespace(service.namespace())
                .withLabel(Names.SERVICE_NAME, service.name())
                .inform();
        SortedMap<String, InetAddress> ready = ready();
        readyAtStart = Set.copyOf(ready.keySet());
        ready.forEach((pod, address) -> backends.stream()
                .filter(backend ->
                        backend.getAddress().equals(address) && followed.size() < RolloutSettings.PODS_FOLLOWED)
                .findFirst()
                .ifPresent(backend -> followed.put(backend, pod)));
        slices.addEventHandler(new OnChange<>(this::changed));
    }

    private SortedMap<String, InetAddress> ready() {
        SortedMap<String, InetAddress> ready = new TreeMap<>();
        slices.getStore().list().stream()
                .filter(slice -> slice.getAddressType().equals(family.name()))
                .flatMap(slice -> requireNonNullElse(slice.getEndpoints(), List.<Endpoint>of()).stream())
                .filter(endpoint -> endpoint.getTargetRef() != null
                        && endpoint.getConditions() != null
                        && !Boolean.FALSE.equals(endpoint.getConditions().getReady()))
                .forEach(endpoint -> ready.put(
                        endpoint.getTargetRef().getName(),
                        InetAddress.ofLiteral(endpoint.getAddresses().getFirst())));
        return ready;
    }

    private void changed() {
        long now = clock.now();
        Map<String, InetAddress> ready = ready();
        followed.forEach((backend, pod) -> {
            if (!ready.containsKey(pod)) {
                leftAt.putIfAbsent(backend, now);
            }
        });
    }

    /** The pods that were ready at the start, by their addresses. */
    Map<InetSocketAddress, String> followed() {
        return followed;
    }

    Map<InetSocketAddress, Long> leftAt() {
        return Map.copyOf(leftAt);
    }

    boolean replicasReady() {
        return ready().size() >= readyAtStart.size();
    }

    /** Whether every pod that was ready at the start has left, including pods that are not tracked. */
    boolean allLeft() {
        return Collections.disjoint(ready().keySet(), readyAtStart);
    }

    @Override
    public void close() {
        slices.close();
    }
}
