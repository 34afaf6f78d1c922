package dev.flushpoint.operator.node;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Serialization;
import dev.flushpoint.api.node.DataplaneStatus;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class UnwatchedNodesTest {
    private static <T> T read(String fields, Class<T> type) {
        return Serialization.lenient().unmarshal("---\n{" + fields + "}", type);
    }

    /** The node's agent has reported before, and is away. */
    @ParameterizedTest(name = "{0}")
    @CsvSource({
        "the node is left out now,           0, 0,      , 0",
        "its pod cannot be created,          1, 0,      , 1",
        "its pod is not Ready,               1, 1, False, 1",
        "its pod is Ready and silent,        1, 1, True,  1",
        "its pod stays on a tainted node,    0, 0, False, 1",
        "the DaemonSet is gone,               ,  ,      , 1"
    })
    void countsOnlyANodeThatShouldHaveAnAgent(
            String what, Integer desired, Integer scheduled, String ready, long count) {
        Optional<DaemonSet> set = Optional.ofNullable(desired)
                .map(_ -> read(
                        "status: {desiredNumberScheduled: %d, currentNumberScheduled: %d}"
                                .formatted(desired, scheduled),
                        DaemonSet.class));
        Stream<Pod> pod = Stream.ofNullable(ready)
                .map(_ -> read(
                        "spec: {nodeName: a}, status: {conditions: [{type: Ready, status: '%s'}]}".formatted(ready),
                        Pod.class));
        DataplaneStatus away =
                read("conditions: [{type: RulesInSync, status: Unknown, reason: AgentAway}]", DataplaneStatus.class);

        assertThat(UnwatchedNodes.count(set, pod.toList(), Map.of("a", away), Instant.EPOCH))
                .as(what)
                .isEqualTo(count);
    }
}
