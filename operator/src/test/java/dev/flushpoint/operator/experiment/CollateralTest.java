package dev.flushpoint.operator.experiment;

import static dev.flushpoint.operator.TestPods.STRICT;
import static dev.flushpoint.operator.TestPods.faultedForTenSeconds;
import static dev.flushpoint.operator.TestPods.pod;
import static dev.flushpoint.operator.TestPods.readyChangedAt;
import static dev.flushpoint.operator.TestPods.restartedAt;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Collateral;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.Exposure;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.RestartCheck;
import dev.flushpoint.api.run.RestartLimit;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.operator.Runs;
import dev.flushpoint.operator.restart.LivenessFailures;
import dev.flushpoint.operator.restart.NodePods;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What the status says of a node's pods. The fault lasts from second 0 to second 10. */
class CollateralTest extends PlannerFixture {
    private final NodeRun run = answered(faultedForTenSeconds(passed()), 3, "uid-late");

    private static NodeRun answered(NodeRun run, long seconds, String... unready) {
        run.getMetadata()
                .getAnnotations()
                .put(Names.RESTART_LIMIT, new RestartLimit(1, seconds, seconds, seconds, 0, List.of(unready)).toJson());
        return run;
    }

    private void reconcileAt(long second, Pod... pods) {
        reconcile(second, Optional.of(new NodePods(List.of(pods), LivenessFailures.NONE, "flushpoint")), run);
    }

    private void reconcile(long second, Optional<NodePods> pods, NodeRun... runs) {
        now = Runs.NOW.plusSeconds(second);
        see(runs);
        observed.searched = true;
        for (Plan.Action action : planner().plan(observed).actions()) {
            if (action instanceof Plan.ReadPods(List<NodeRun> wanted)) {
                wanted.forEach(each -> observed.pods.put(each.getSpec().node(), pods));
            }
        }
        store(planner().plan(observed));
    }

    private Collateral collateral() {
        return experiment.getStatus().collateral();
    }

    @Test
    void theVerdictWaitsForAContainerThatIsSlowToStop() {
        start(Runs.faulted("a"));
        reconcileAt(20, pod("web", STRICT));
        assertThat(verdict()).isNull();
        assertThat(experiment.getStatus().summary()).contains("Waiting for kubelet");

        reconcileAt(37, restartedAt(pod("web", STRICT), 36));
        String restarted = "Restarted during the fault: shop/web (app).";
        assertThat(verdict()).isEqualTo(Verdict.Passed);
        assertThat(collateral().restarted()).containsExactly(new Collateral.Affected("a", "shop/web", "app", null));
        assertThat(experiment.getStatus().summary()).endsWith(restarted);
        assertThat(experiment.getStatus().conditions())
                .filteredOn(condition -> condition.message().endsWith(restarted))
                .extracting(Condition::type)
                .contains("Recovered", "Collateral", "Complete");
    }

    @Test
    void aPodThatCouldNotBeKilledHoldsTheVerdictForSecondsOnly() {
        start(Runs.faulted("a"));
        Pod old = restartedAt(pod("web", ""), -5);
        reconcileAt(11, old);
        assertThat(verdict()).isNull();

        reconcileAt(13, old);
        assertThat(collateral()).isEqualTo(new Collateral(List.of(), 0, List.of(), 0, 0, List.of("a"), List.of()));
        assertThat(experiment.getStatus().condition(ConditionType.Collateral)).isEmpty();
    }

    @Test
    void onlyAPodThatWasReadyTurnsUnready() {
        start(Runs.faulted("a"));
        reconcileAt(
                14,
                readyChangedAt(pod("down", ""), 4, false),
                readyChangedAt(pod("back", ""), 11, true),
                readyChangedAt(pod("late", ""), 5, true),
                readyChangedAt(pod("broken", ""), -60, false));

        assertThat(collateral().unready())
                .extracting(Collateral.Affected::pod)
                .containsExactly("shop/back", "shop/down");
        assertThat(reason(ConditionType.Collateral)).isEqualTo("TurnedUnready");
    }

    @Test
    void anAbortDoesNotWaitAndSaysWhatIsOpen() {
        start(Runs.faulted("a"));
        abort();
        reconcileAt(10, pod("web", STRICT));

        assertThat(verdict()).isNotNull();
        assertThat(experiment.getStatus().summary())
                .endsWith("kubelet may yet restart 1 container because of the fault.");
    }

    @Test
    void podsThatCannotBeReadAreNotCalledUnharmedAndTheAgentIsStillNamed() {
        start(Runs.faulted("a"));
        Runs.with(run, status -> status.with(status.restarts().withRestarted(List.of("Felix"))));
        reconcile(11, Optional.empty(), run);
        assertThat(verdict()).isNull();

        reconcile(30, Optional.empty(), run);
        assertThat(experiment.getStatus().summary())
                .contains("Restarted during the fault: Felix.", "The pods on a could not be read");
    }

    @Test
    void aLongListSaysHowManyAreLeftOutAndOutlastsTheNextNode() {
        select("a", "b");
        Pod[] pods = IntStream.range(100, 160)
                .mapToObj(i -> restartedAt(pod("web-" + i, STRICT), 8))
                .toArray(Pod[]::new);
        Optional<NodePods> read = Optional.of(new NodePods(List.of(pods), LivenessFailures.NONE, "flushpoint"));
        reconcile(11, read, run, Runs.faulted("b"));
        reconcile(12, read, run, Runs.faulted("b"));

        assertThat(collateral().restarted()).hasSize(50);
        assertThat(collateral().moreRestarted()).isEqualTo(10);
        assertThat(experiment.getStatus().summary()).endsWith("shop/web-105 (app) and 54 more.");
    }

    @Test
    void aRefusalNamesThePodsAndTheDurationThatEveryNodeBears() {
        select("a", "b");
        NodePods pods = new NodePods(List.of(pod("web", STRICT), pod("calm", "")), LivenessFailures.NONE, "flushpoint");
        reconcile(0, Optional.of(pods), refused("a", 8), refused("b", 2));

        assertThat(verdict()).isEqualTo(Verdict.Refused);
        assertThat(experiment.getStatus().summary())
                .endsWith("The worst is b. Use 2s. At risk of a restart: shop/web.");
        assertThat(collateral()).isNull();
    }

    private static NodeRun refused(String node, long safe) {
        RestartCheck check = RestartCheck.of(new Exposure(Exposure.Blocks.Connections, 60_000, 1, 0, null))
                .refused(Duration.ofSeconds(safe));
        Termination ending = Termination.of(Termination.Kind.Refused, Reason.WouldRestart, "Use %ds.".formatted(safe));
        return answered(
                Runs.with(Runs.pending(node), status -> status.with(check).untouched(ending, Runs.NOW)), safe + 1);
    }
}
