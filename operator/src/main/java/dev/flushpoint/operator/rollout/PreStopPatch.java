package dev.flushpoint.operator.rollout;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.Lifecycle;
import io.fabric8.kubernetes.api.model.LifecycleHandler;
import io.fabric8.kubernetes.api.model.PodSpec;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** The patch that keeps a workload's pods serving until every node has dropped them. */
final class PreStopPatch {
    private PreStopPatch() {}

    /**
     * Each container gets the sleep, since a sidecar that ends early breaks requests too. The time for the application's own
     * shutdown stays as it was.
     *
     * @return empty if a container has a preStop hook of another kind, which the patch would replace
     */
    static Optional<String> of(PodSpec pod, long seconds) {
        List<LifecycleHandler> hooks = pod.getContainers().stream()
                .flatMap(container -> Optional.ofNullable(container.getLifecycle()).map(Lifecycle::getPreStop).stream())
                .toList();
        if (hooks.stream().anyMatch(hook -> hook.getSleep() == null)) {
            return Optional.empty();
        }
        long slept = hooks.stream()
                .mapToLong(hook -> hook.getSleep().getSeconds())
                .max()
                .orElse(0);
        return Optional.of(
                "{\"spec\":{\"template\":{\"spec\":{\"terminationGracePeriodSeconds\":%d,\"containers\":[%s]}}}}"
                        .formatted(
                                seconds
                                        + Math.max(
                                                1,
                                                requireNonNullElse(pod.getTerminationGracePeriodSeconds(), 30L)
                                                        - slept),
                                pod.getContainers().stream()
                                        .map(container ->
                                                "{\"name\":\"%s\",\"lifecycle\":{\"preStop\":{\"sleep\":{\"seconds\":%d}}}}"
                                                        .formatted(container.getName(), seconds))
                                        .collect(Collectors.joining(","))));
    }
}
