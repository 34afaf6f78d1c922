package dev.flushpoint.agent.dispatch;

import dev.flushpoint.agent.AbortSignal;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Pods;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.NetworkNamespace;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The sleeping pod that the operator starts for a run, under the run's name. */
record ProbePod(KubernetesClient client, String namespace, NodeRun run, MonotonicClock clock) {
    private static final Duration TIMEOUT = Duration.ofSeconds(45);

    /** Waits for the pod to run, and opens its network namespace. */
    NetworkNamespace await(AbortSignal abort) {
        clock.until(TIMEOUT, () -> {
            abort.check();
            return containerId(get()).isPresent();
        });
        Pod pod = get();
        return containerId(pod)
                .flatMap(id -> HostProcess.all().stream()
                        .filter(process -> process.inContainer(id) && !process.onHostNetwork())
                        .findFirst())
                .map(process -> new NetworkNamespace(process.file("ns/net")))
                .orElseThrow(() -> new Refusal(
                        Reason.ProbePodNotReady,
                        "The probe pod %s/%s did not run on the node within %s: %s. See 'kubectl get events -n %s', and the operator's log."
                                .formatted(
                                        namespace,
                                        run.getMetadata().getName(),
                                        Durations.format(TIMEOUT),
                                        describeState(pod),
                                        namespace)));
    }

    private @Nullable Pod get() {
        return client.pods()
                .inNamespace(namespace)
                .withName(run.getMetadata().getName())
                .get();
    }

    private Optional<String> containerId(@Nullable Pod pod) {
        return pod == null || !pod.hasOwnerReferenceFor(run) ? Optional.empty() : Pods.runningContainer(pod);
    }

    private static String describeState(@Nullable Pod pod) {
        if (pod == null) {
            return "it was never created";
        }
        return pod.getStatus().getContainerStatuses().stream()
                .filter(container -> container.getState().getWaiting() != null)
                .map(container ->
                        "it is waiting (" + container.getState().getWaiting().getReason() + ")")
                .findFirst()
                .orElse("it is " + pod.getStatus().getPhase()
                        + (pod.getStatus().getReason() == null
                                ? ""
                                : " (" + pod.getStatus().getReason() + ")"));
    }
}
