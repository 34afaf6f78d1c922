package dev.flushpoint.cli.command;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.cli.base.ExitCode;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodSpecBuilder;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DoctorCommandTest {
    private static Node node(String pool) {
        return new NodeBuilder()
                .withNewMetadata()
                .withName(pool)
                .addToLabels("pool", pool)
                .endMetadata()
                .build();
    }

    /** OTHER stands for a node that reports nothing. */
    @ParameterizedTest
    @CsvSource({
        "true, false, GOOD, GOOD, ok",
        "true, false, GOOD, OTHER, unknown",
        "true, true, GOOD, OTHER, note",
        "true, true, OTHER, OTHER, unknown",
        "true, true, FAILED, OTHER, problem",
        "false, false, OTHER, OTHER, note",
        "false, false, FAILED, OTHER, problem"
    })
    void aSilentNodeIsANoteOnlyIfTheInstallLeavesItOut(
            String watch, boolean onlyPoolA, ExitCode a, ExitCode b, DoctorCommand.State expected) {
        PodSpec agent = new PodSpecBuilder()
                .withNodeSelector(onlyPoolA ? Map.of("pool", "a") : Map.<String, String>of())
                .addNewContainer()
                .addNewEnv()
                .withName("FLUSHPOINT_WATCH")
                .withValue(watch)
                .endEnv()
                .endContainer()
                .build();

        assertThat(DoctorCommand.dataplanes(Map.of("a", a, "b", b), agent, List.of(node("a"), node("b")))
                        .state())
                .isEqualTo(expected);
    }

    @Test
    void nothingIsKnownWithoutNodesOrADaemonSet() {
        assertThat(DoctorCommand.dataplanes(Map.of(), new PodSpec(), List.of()).state())
                .isEqualTo(DoctorCommand.State.unknown);
    }
}
