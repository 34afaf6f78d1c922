package dev.flushpoint.operator.kind.rollout;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Family;
import dev.flushpoint.api.Moment;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.rollout.PodRemoval;
import dev.flushpoint.api.rollout.RolloutAction;
import dev.flushpoint.api.rollout.RolloutReport;
import dev.flushpoint.api.rollout.RolloutRunSpec;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.operator.Runs;
import dev.flushpoint.results.Evaluation;
import dev.flushpoint.results.RolloutSummary;
import io.fabric8.kubernetes.api.model.LifecycleHandlerBuilder;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodSpecBuilder;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RolloutSummaryTest {
    private static RolloutReport trial(long removed, long minSync) {
        return new RolloutReport(
                minSync,
                true,
                List.of(new PodRemoval("web-1", 0, removed, 40L, null)),
                null,
                new ProbeSummary(0, 0, 0, true, List.of()));
    }

    @Test
    void theSlowestNodeAndItsMinSyncPeriodDecide() {
        RolloutSummary summary = new RolloutSummary(
                new TreeMap<>(Map.of("a", trial(900, 1_000), "b", trial(200, 10_000))), Optional.of(30L));
        assertThat(summary.preStopSeconds()).contains(12L);
        assertThat(summary.timeline()).extracting(Moment::atMillis).containsExactly(0L, 30L, 70L, 230L, 930L);
    }

    @Test
    void thePatchKeepsTheApplicationsOwnShutdownTimeAndAnyHookOfItsOwn() {
        PodSpec pod = new PodSpecBuilder()
                .withTerminationGracePeriodSeconds(20L)
                .addNewContainer()
                .withName("app")
                .withNewLifecycle()
                .withNewPreStop()
                .withNewSleep(2L)
                .endPreStop()
                .endLifecycle()
                .endContainer()
                .build();
        assertThat(RolloutSummary.preStopPatch(pod, 5).orElseThrow())
                .contains("\"terminationGracePeriodSeconds\":23", "\"seconds\":5");
        assertThat(RolloutSummary.preStopPatch(pod, 2)).isEmpty();
        pod.getContainers()
                .getFirst()
                .getLifecycle()
                .setPreStop(new LifecycleHandlerBuilder()
                        .withNewExec()
                        .withCommand("drain")
                        .endExec()
                        .build());
        assertThat(RolloutSummary.preStopPatch(pod, 5)).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"20, 0, Failed", "-900, 0, Failed", "-5400, 0, Inconclusive", "20, 6, Inconclusive"})
    void failuresThatTheRolloutDidNotCauseAreNotBlamedOnIt(long firstFailure, long controlTimeouts, Verdict verdict) {
        List<ProbeResult> probes = List.of(
                new ProbeResult(
                        ProbeResult.From.Host,
                        ProbeResult.To.ClusterIP,
                        ProbeResult.Flow.HTTP,
                        Family.IPv4,
                        500,
                        20,
                        0,
                        0,
                        0,
                        0,
                        400,
                        1L,
                        1L),
                new ProbeResult(
                        ProbeResult.From.Host,
                        ProbeResult.To.Backend,
                        ProbeResult.Flow.HTTP,
                        Family.IPv4,
                        500,
                        controlTimeouts,
                        2,
                        0,
                        0,
                        0,
                        0,
                        1L,
                        1L));
        NodeRun run = Runs.with(
                Runs.faulted("a"),
                status -> status.with(new RolloutReport(
                        1_000L,
                        true,
                        List.of(new PodRemoval("web-1", 0, 100L, 40L, null)),
                        firstFailure,
                        new ProbeSummary(400, 0, 0, true, probes))));
        var task = new RolloutRunSpec(RolloutAction.EvictOne, null);
        run.setSpec(NodeRunSpec.of("a", run.getSpec().service(), run.getSpec(), task));
        assertThat(Evaluation.of(run).orElseThrow().verdict()).isEqualTo(verdict);
    }

    @Test
    void noEffectComesBeforeTheDeletionWithoutAWord() {
        RolloutReport trial = new RolloutReport(
                1_000L,
                true,
                List.of(new PodRemoval("web-1", 0, 100L, -70L, null)),
                -5_400L,
                new ProbeSummary(9_000, 0, 0, true, List.of()));
        assertThat(new RolloutSummary(Map.of("a", trial), Optional.of(30L))
                        .timeline().stream().limit(3).map(moment -> moment.atMillis() + " " + moment.event()))
                .containsExactly(
                        "-5370 The first of 0 failed requests from a. That was before any deletion.",
                        "0 The pod web-1 was deleted.",
                        "0 It stopped answering. It was measured 40ms before the deletion, which is within the uncertainty.");
    }

    @Test
    void theTimelineSaysThatItLeavesNodesOut() {
        Map<String, RolloutReport> trials = new TreeMap<>();
        IntStream.range(0, 12).forEach(node -> trials.put("node-" + node, trial(100 + node, 1_000)));

        assertThat(new RolloutSummary(trials, Optional.of(30L)).timeline())
                .anySatisfy(moment -> assertThat(moment.toString()).contains("10 slowest of 12 nodes"));
    }
}
