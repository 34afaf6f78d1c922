package dev.flushpoint.operator.kind.rollout;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.flushpoint.api.Pods;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.SleepAction;
import java.util.Optional;
import java.util.stream.Stream;

/** Builds the patch that keeps a workload's pods serving until every node has removed them from its rules. */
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
        long shutdown = Math.max(1, requireNonNullElse(pod.getTerminationGracePeriodSeconds(), 30L) - slept);
        ObjectNode patch = JsonNodeFactory.instance.objectNode();
        ObjectNode spec =
                patch.withObject("/spec/template/spec").put("terminationGracePeriodSeconds", seconds + shutdown);
        for (Container container : pod.getContainers()) {
            ObjectNode entry = spec.withArray("/containers").addObject().put("name", container.getName());
            entry.withObject("/lifecycle/preStop/sleep").put("seconds", seconds);
        }
        return Optional.of(patch.toString());
    }

    static long slept(PodSpec pod) {
        return Pods.preStopHooks(pod)
                .flatMap(hook -> Stream.ofNullable(hook.getSleep()))
                .mapToLong(SleepAction::getSeconds)
                .max()
                .orElse(0);
    }
}
