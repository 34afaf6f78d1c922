package dev.flushpoint.operator.experiment.rollout;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Pods;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.SleepAction;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The patch that keeps a workload's pods serving until every node has dropped them. */
final class PreStopPatch {
    private PreStopPatch() {}

    /**
     * Each container gets the sleep, since a sidecar that ends early breaks requests too. The time for the application's own
     * shutdown stays as it was.
     *
     * @return empty if a container has a preStop hook of another kind, which the patch would replace, or the sleep is long enough
     */
    static Optional<String> of(PodSpec pod, long seconds) {
        long slept = slept(pod);
        if (slept >= seconds || Pods.preStopHooks(pod).anyMatch(hook -> hook.getSleep() == null)) {
            return Optional.empty();
        }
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

    static long slept(PodSpec pod) {
        return Pods.preStopHooks(pod)
                .flatMap(hook -> Stream.ofNullable(hook.getSleep()))
                .mapToLong(SleepAction::getSeconds)
                .max()
                .orElse(0);
    }
}
