package dev.flushpoint.cli.command;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.cli.base.ExitCode;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DoctorCommandTest {
    /** OTHER stands for a node that reports nothing. */
    @ParameterizedTest
    @CsvSource({
        "false, false, GOOD GOOD, ok",
        "false, false, GOOD OTHER, unknown",
        "false, true, GOOD, note",
        "false, true, OTHER, unknown",
        "false, true, FAILED, problem",
        "true, false, OTHER OTHER, note",
        "true, false, FAILED OTHER, problem"
    })
    void aSilentNodeIsANoteOnlyIfTheInstallLeavesItOut(
            boolean watchIsOff, boolean oneLeftOut, String health, DoctorCommand.State expected) {
        List<ExitCode> nodes =
                Stream.of(health.split(" ")).map(ExitCode::valueOf).toList();

        assertThat(DoctorCommand.dataplanes(nodes, oneLeftOut ? Map.of("b", "Why.") : Map.of(), watchIsOff)
                        .state())
                .isEqualTo(expected);
    }

    @Test
    void nothingIsKnownWithoutNodes() {
        assertThat(DoctorCommand.dataplanes(List.of(), Map.of(), false).state()).isEqualTo(DoctorCommand.State.unknown);
    }

    @ParameterizedTest
    @CsvSource({"v1.29.15-eks-a737599, problem", "v1.30.0-gke.1, ok", "v1.34.3, ok"})
    void aClusterThatTheChartRefusesIsAProblem(String version, DoctorCommand.State expected) {
        assertThat(DoctorCommand.cluster(version).state()).isEqualTo(expected);
    }
}
