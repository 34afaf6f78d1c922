package dev.flushpoint.operator.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.operator.Runs;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class AgentWatchdogTest {
    private static Optional<NodeRunStatus> after(long seconds, NodeRun run, boolean nodeExists) {
        return AgentWatchdog.verdict(run, () -> nodeExists, Runs.NOW.plusSeconds(seconds));
    }

    @Test
    void anUnclaimedOrderIsWithdrawnAndFreesItsNode() {
        assertThat(after(19, Runs.pending("a"), true)).isEmpty();
        assertThat(after(20, Runs.pending("a"), true).orElseThrow())
                .matches(NodeRunStatus::settled)
                .extracting(status -> status.ending().reason())
                .isEqualTo("NoAgent");
    }

    @Test
    void anUnclaimedOrderIsAbortedAtOnce() {
        NodeRun run = Runs.pending("a");
        run.getMetadata().getAnnotations().put(Names.ABORT, "Deleted");

        assertThat(after(0, run, true).orElseThrow().ending()).isEqualTo(Termination.aborted(Reason.Deleted));
    }

    @Test
    void aLostWitnessLeavesNothingToRestore() {
        NodeRun witness = Runs.with(Runs.pending("w"), status -> status.in(Phase.Running));
        witness.setSpec(Runs.witnessed("a", "w").getSpec().forWitness("run-a"));

        assertThat(after(120, witness, true).orElseThrow().settled()).isTrue();
    }

    @Test
    void aSilentAgentIsAnErrorThatDoesNotFreeTheNode() {
        assertThat(after(299, Runs.faulted("a"), true)).isEmpty();
        assertThat(List.of(
                        after(300, Runs.faulted("a"), true).orElseThrow(),
                        after(0, Runs.faulted("a"), false).orElseThrow()))
                .allSatisfy(status -> {
                    assertThat(status.ending().kind()).isEqualTo(Termination.Kind.Error);
                    assertThat(status.settled()).isFalse();
                });
    }
}
