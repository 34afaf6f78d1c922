package dev.flushpoint.api;

import io.fabric8.kubernetes.api.model.Lifecycle;
import io.fabric8.kubernetes.api.model.LifecycleHandler;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import java.util.Optional;
import java.util.stream.Stream;

/** What the operator and the agent both read from a pod. */
public final class Pods {
    private Pods() {}

    /** The runtime's id of the pod's first running container. The agent finds the pod's processes by this id. */
    public static Optional<String> runningContainer(Pod pod) {
        return pod.getStatus().getContainerStatuses().stream()
                .filter(container -> container.getState().getRunning() != null)
                .map(container -> container.getContainerID().replaceFirst(".*//", ""))
                .findFirst();
    }

    public static Stream<LifecycleHandler> preStopHooks(PodSpec pod) {
        return pod.getContainers().stream()
                .flatMap(
                        container -> Optional.ofNullable(container.getLifecycle()).map(Lifecycle::getPreStop).stream());
    }
}
