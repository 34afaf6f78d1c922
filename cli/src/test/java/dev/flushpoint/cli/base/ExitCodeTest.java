package dev.flushpoint.cli.base;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.NodeDataplane;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Pipelines act on these numbers, and 0 must mean that something good was seen. */
class ExitCodeTest {
    private static List<Condition> conditions(String type, String statuses) {
        return Stream.of(statuses.split(" "))
                .filter(status -> !status.isEmpty())
                .map(status -> new Condition(type, Condition.Status.valueOf(status), "Reason", "", 1, ""))
                .toList();
    }

    @ParameterizedTest
    @CsvSource({"Passed, 0", "Planned, 0", "Failed, 1", "Inconclusive, 3", "Refused, 3", "Aborted, 3", "Error, 3", ", 3"
    })
    void ofAnExperiment(Verdict verdict, int code) {
        assertThat(ExitCode.of(verdict).code()).isEqualTo(code);
    }

    @ParameterizedTest
    @CsvSource({"Ready, True, 0", "Ready, False, 1", "Ready, Unknown, 3", "Complete, True, 3"})
    void ofADiagnosis(String type, String status, int code) {
        assertThat(ExitCode.ofReady(conditions(type, status)).code()).isEqualTo(code);
    }

    @ParameterizedTest
    @CsvSource({"True True, 0", "True Unknown, 3", "Unknown False True, 1", "'', 3"})
    void ofANode(String statuses, int code) {
        NodeDataplane node = new NodeDataplane();
        node.setStatus(new DataplaneStatus(
                null, null, null, conditions("RulesInSync", statuses), List.of(), null, null, null, null, null));
        assertThat(NodeDataplanes.health(node).code()).isEqualTo(code);
    }
}
