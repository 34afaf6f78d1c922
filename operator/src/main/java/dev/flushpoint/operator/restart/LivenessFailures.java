package dev.flushpoint.operator.restart;

import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.function.BinaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** When each container's liveness probe last failed. Only kubelet's Events tell, and kubelet drops some of those. */
@FunctionalInterface
public interface LivenessFailures {
    LivenessFailures NONE = (_, _) -> Optional.empty();

    Optional<Instant> latest(Pod pod, String container);

    /**
     * @param unhealthy Events with the reason Unhealthy, where only the message tells one kind of probe from another
     */
    static LivenessFailures of(Stream<Event> unhealthy) {
        Map<String, Instant> times = unhealthy
                .filter(event -> event.getLastTimestamp() != null
                        && String.valueOf(event.getMessage()).contains("Liveness probe failed"))
                .collect(Collectors.toMap(
                        event -> event.getInvolvedObject().getUid()
                                + String.valueOf(event.getInvolvedObject().getFieldPath())
                                        .replaceFirst("[^{]*", ""),
                        event -> Instant.parse(event.getLastTimestamp()),
                        BinaryOperator.maxBy(Instant::compareTo)));
        return (pod, container) ->
                Optional.ofNullable(times.get(pod.getMetadata().getUid() + "{" + container + "}"));
    }
}
