package dev.flushpoint.agent.experiment.dispatch;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.experiment.AbortSignal;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Pods;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.NetworkNamespace;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The sleeping pod that the operator starts for a run, under the run's name. */
record ProbePod(KubernetesClient client, String namespace, NodeRun run, MonotonicClock clock) {
    private static final Duration TIMEOUT = Duration.ofSeconds(45);

    /** Waits for the pod to run, and opens its network namespace. */
    NetworkNamespace await(AbortSignal abort) {
        String name = run.getMetadata().getName();
        clock.until(TIMEOUT, () -> {
            abort.check();
            return containerId(get(name)).isPresent();
        });
        Pod pod = get(name);
        return containerId(pod)
                .flatMap(HostProcess::ofContainer)
                .filter(process -> !process.onHostNetwork())
                .map(process -> new NetworkNamespace(process.file("ns/net")))
                .orElseThrow(() -> new Refusal(
                        Reason.ProbePodNotReady,
                        "The probe pod %s/%s did not run on the node within %s: %s. See 'kubectl get events -n %s', and the operator's log."
                                .formatted(namespace, name, Durations.format(TIMEOUT), describeState(pod), namespace)));
    }

    private @Nullable Pod get(String name) {
        return client.pods().inNamespace(namespace).withName(name).get();
    }

    private Optional<String> containerId(@Nullable Pod pod) {
        return pod == null || !pod.hasOwnerReferenceFor(run) ? Optional.empty() : Pods.runningContainer(pod);
    }

    private static String describeState(@Nullable Pod pod) {
        if (pod == null) {
            return "it was never created";
        }
        PodStatus status = pod.getStatus();
        return status.getContainerStatuses().stream()
                .flatMap(container -> Stream.ofNullable(container.getState().getWaiting()))
                .map(waiting -> "it is waiting (" + waiting.getReason() + ")")
                .findFirst()
                .orElse("it is " + status.getPhase()
                        + (status.getReason() == null ? "" : " (" + status.getReason() + ")"));
    }
}
