package dev.flushpoint.operator.kind.rollout;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.rollout.RolloutSpec;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.kube.MergePatches;
import io.fabric8.kubernetes.api.model.KubernetesResourceList;
import io.fabric8.kubernetes.api.model.ListOptions;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.discovery.v1.Endpoint;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.Watch;
import io.fabric8.kubernetes.client.Watcher;
import io.fabric8.kubernetes.client.WatcherException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jboss.logging.Logger;

/**
 * Measures the time from the first pod's deletion to its EndpointSlice change. The nodes measure from that change
 * onwards, so no two clocks are compared.
 */
final class EndpointSliceLagTimer {
    private static final Logger LOG = Logger.getLogger(EndpointSliceLagTimer.class);

    private EndpointSliceLagTimer() {}

    /** Starts the watches and returns. The result is later annotated on the NodeRuns, unless this leader stops. */
    static void measure(KubernetesClient client, Workload workload, RolloutSpec spec, List<NodeRun> observers) {
        Set<String> pods =
                workload.pods().stream().map(pod -> pod.getMetadata().getName()).collect(Collectors.toSet());
        CompletableFuture<Long> deleted = new CompletableFuture<>();
        CompletableFuture<Long> changed = new CompletableFuture<>();
        Map<String, Long> ready = new ConcurrentHashMap<>();
        // A pod that ends at once can leave its slice without ever being listed as terminating.
        Predicate<EndpointSlice> shrank = slice -> {
            long now = requireNonNullElse(slice.getEndpoints(), List.<Endpoint>of()).stream()
                    .filter(endpoint -> endpoint.getTargetRef() != null
                            && pods.contains(endpoint.getTargetRef().getName())
                            && Boolean.TRUE.equals(endpoint.getConditions().getReady()))
                    .count();
            return now < ready.merge(slice.getMetadata().getName(), now, Math::max);
        };
        var ownPods = client.pods().inNamespace(workload.namespace()).withLabels(workload.selector());
        var ownSlices = client.resources(EndpointSlice.class)
                .inNamespace(workload.namespace())
                .withLabel(Names.SERVICE_NAME, spec.service().name());
        var before = ownSlices.list();
        for (EndpointSlice slice : before.getItems()) {
            var _ = shrank.test(slice);
        }
        Predicate<Pod> leaves = pod ->
                pod.isMarkedForDeletion() && pods.contains(pod.getMetadata().getName());
        Watch podWatch = ownPods.watch(after(ownPods.list()), when(deleted, leaves));
        Watch sliceWatch = ownSlices.watch(after(before), when(changed, shrank));
        Thread.startVirtualThread(() -> {
            try (podWatch;
                    sliceWatch) {
                long nanos = changed.thenCombine(deleted, (later, earlier) -> later - earlier)
                        .orTimeout(spec.length().toSeconds(), TimeUnit.SECONDS)
                        .join();
                String millis = Long.toString(Math.max(0, nanos / 1_000_000));
                observers.forEach(run -> MergePatches.annotate(client, run, Names.SLICE_LAG, millis));
            } catch (CompletionException | KubernetesClientException e) {
                String service = spec.service().qualifiedName();
                LOG.infof("The deletion behind %s was not timed: %s", service, e.toString());
            }
        });
    }

    /** An API server on an older etcd rejects a watch that names no version. */
    private static ListOptions after(KubernetesResourceList<?> list) {
        String version = list.getMetadata().getResourceVersion();
        return new ListOptionsBuilder().withResourceVersion(version).build();
    }

    private static <T> Watcher<T> when(CompletableFuture<Long> time, Predicate<T> test) {
        return new Watcher<>() {
            @Override
            public void eventReceived(Action action, T object) {
                if (test.test(object)) {
                    time.complete(System.nanoTime());
                }
            }

            @Override
            public void onClose(WatcherException cause) {
                time.completeExceptionally(cause);
            }
        };
    }
}
