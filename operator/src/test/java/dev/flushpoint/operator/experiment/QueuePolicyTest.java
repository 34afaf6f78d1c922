package dev.flushpoint.operator.experiment;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.Runs;
import java.util.List;
import org.junit.jupiter.api.Test;

class QueuePolicyTest {
    private static QueuePolicy.QueueEntry entry(String created, boolean dryRun, String... nodes) {
        return new QueuePolicy.QueueEntry(created, created, created, dryRun, false, null, List.of(nodes));
    }

    private static List<String> admitted(
            QueuePolicy.QueueEntry asking, List<QueuePolicy.QueueEntry> others, int limit, NodeRun... open) {
        return QueuePolicy.decide(asking, others, List.of(open), limit).admitted();
    }

    @Test
    void fillsTheLimitAndSkipsABusyNode() {
        assertThat(admitted(entry("1", false, "a", "b", "c", "d"), List.of(), 3, Runs.faulted("a")))
                .containsExactly("b", "c");
    }

    @Test
    void theOlderExperimentGoesFirst() {
        assertThat(admitted(entry("2", false, "b"), List.of(entry("1", false, "a")), 1))
                .isEmpty();
        assertThat(admitted(entry("1", false, "a"), List.of(entry("2", false, "b")), 1))
                .containsExactly("a");
    }

    @Test
    void anOlderExperimentThatCannotStartBlocksNobody() {
        assertThat(admitted(entry("2", false, "b"), List.of(entry("1", false, "a")), 2, Runs.faulted("a")))
                .containsExactly("b");
    }

    @Test
    void aWitnessServesOneNodeAtATimeAndIsNotFaultedMeanwhile() {
        assertThat(admitted(
                        new QueuePolicy.QueueEntry("1", "1", "1", false, false, "w", List.of("a", "b")), List.of(), 2))
                .containsExactly("a");
        assertThat(admitted(entry("1", false, "w", "b"), List.of(), 3, Runs.witnessed("a", "w")))
                .containsExactly("b");
    }

    @Test
    void aDryRunNeedsNoPlaceButWaitsForItsNode() {
        assertThat(admitted(entry("1", true, "a", "b"), List.of(), 1, Runs.faulted("a")))
                .containsExactly("b");
    }

    @Test
    void aNodeKeepsItsPlaceUntilItIsRestored() {
        NodeRun run = Runs.with(Runs.faulted("a"), status -> status.in(Phase.Completed));
        assertThat(QueuePolicy.decide(entry("1", false, "b"), List.of(), List.of(run), 1)
                        .reason())
                .contains("a is held by run-a, which has not restored it");
        assertThat(admitted(entry("1", false, "b"), List.of(), 1, run)).isEmpty();

        assertThat(admitted(
                        entry("1", false, "b"),
                        List.of(),
                        1,
                        Runs.restored(run, Condition.Status.True, Reason.Verified)))
                .containsExactly("b");
    }
}
