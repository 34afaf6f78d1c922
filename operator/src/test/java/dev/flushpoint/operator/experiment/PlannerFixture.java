package dev.flushpoint.operator.experiment;

import static dev.flushpoint.operator.experiment.ExperimentState.Finalizing;
import static dev.flushpoint.operator.experiment.ExperimentState.InjectionAttempted;
import static dev.flushpoint.operator.experiment.ExperimentState.Queued;
import static dev.flushpoint.operator.experiment.ExperimentState.Running;
import static dev.flushpoint.operator.experiment.ExperimentState.Selecting;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition.Status;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.TaskSpec;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;
import dev.flushpoint.api.flush.RuleFlushExperiment;
import dev.flushpoint.api.flush.RuleFlushSpec;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.operator.Configs;
import dev.flushpoint.operator.Runs;
import dev.flushpoint.operator.experiment.ExperimentKind.ClusterFault;
import dev.flushpoint.operator.experiment.ExperimentPlanner.Observed;
import dev.flushpoint.operator.kind.flush.RuleFlushKind;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** One experiment, and the steps that take it from state to state as the controller would. */
abstract class PlannerFixture {
    final RuleFlushExperiment experiment = new KubernetesSerialization().unmarshal("""
        metadata: {name: test, uid: uid, generation: 1, creationTimestamp: "2026-01-01T00:00:00Z"}
        spec: {nodes: {names: [a]}, flush: Rules, maxOutage: 1m, ttlAfterFinished: 1h}
        """, RuleFlushExperiment.class);
    final Map<String, String> settings = new HashMap<>();
    final TestKind kind = new TestKind();
    Observed observed = new Observed();
    Instant now = Runs.NOW;

    /** A rule flush that can pose as a cluster fault, or throw. */
    static final class TestKind implements ExperimentKind<RuleFlushSpec, FlushResult>, ClusterFault<RuleFlushSpec> {
        private final RuleFlushKind flush = new RuleFlushKind();
        boolean cluster;
        boolean broken;

        @Override
        public Optional<String> overLimit(RuleFlushSpec spec, Duration longestFault) {
            return flush.overLimit(spec, longestFault);
        }

        @Override
        public TaskSpec task(RuleFlushSpec spec) {
            return flush.task(spec);
        }

        @Override
        public FlushResult result(NodeRun run, Verdict verdict) {
            assertThat(broken).as("a broken kind was called").isFalse();
            return flush.result(run, verdict);
        }

        @Override
        public Optional<ClusterFault<RuleFlushSpec>> clusterFault() {
            return cluster ? Optional.of(this) : Optional.empty();
        }

        @Override
        public Optional<Termination> refusal(RuleFlushSpec spec) {
            throw new AssertionError("the planner must not call the API");
        }

        @Override
        public ConditionUpdate inject(RuleFlushSpec spec, List<NodeRun> observers) {
            throw new AssertionError("the planner must not call the API");
        }
    }

    ExperimentPlanner<RuleFlushSpec, FlushResult> planner() {
        return new ExperimentPlanner<>(experiment, kind, Configs.with(settings), now);
    }

    /** Plans once, and stores the status and the finalizer's removal as the controller would. */
    Plan<FlushResult> step(ExperimentState from, ExperimentState to) {
        assertThat(state()).isEqualTo(from);
        Plan<FlushResult> plan = store(planner().plan(observed));
        assertThat(state()).isEqualTo(to);
        return plan;
    }

    Plan<FlushResult> store(Plan<FlushResult> plan) {
        if (plan.status() != null) {
            experiment.setStatus(plan.status());
        }
        if (plan.actions().contains(new Plan.RemoveFinalizer())) {
            experiment.removeFinalizer(Names.FINALIZER);
        }
        return plan;
    }

    ExperimentState state() {
        return ExperimentState.of(experiment, kind);
    }

    /** Begins a new reconcile that sees these runs. */
    void see(NodeRun... runs) {
        observed = new Observed();
        Stream.of(runs).forEach(run -> observed.runs.put(run.getSpec().node(), run));
    }

    Plan<FlushResult> select(String... nodes) {
        observed.selection = new NodeSelection.Picked(List.of(nodes));
        return step(Selecting, Queued);
    }

    void start(NodeRun run) {
        select("a");
        experiment.addFinalizer(Names.FINALIZER);
        see(run);
        step(Queued, Running);
    }

    Plan<FlushResult> attemptInjection() {
        kind.cluster = true;
        start(Runs.pending("a"));
        see(steady());
        return step(Running, InjectionAttempted);
    }

    void finish(NodeRun run) {
        start(Runs.faulted("a"));
        see(run);
        step(Running, Finalizing);
    }

    void abort() {
        experiment.getMetadata().getAnnotations().put(Names.ABORT, Reason.AbortRequested.name());
    }

    static NodeRun steady() {
        ConditionUpdate steady = new ConditionUpdate(ConditionType.SteadyState, Status.True, Reason.Verified, "Up.");
        return Runs.with(Runs.pending("a"), status -> status.in(Phase.Running).with(steady, Runs.NOW));
    }

    static NodeRun passed() {
        return Runs.measured(
                "a",
                Prediction.Heals.WithinSyncPeriod,
                Runs.trial(9_000, RecoveredBy.KubeProxy, RecoveryTrigger.Canary));
    }

    static NodeRun ended(Termination ending) {
        return Runs.with(Runs.pending("a"), status -> status.untouched(ending, Runs.NOW));
    }

    String reason(ConditionType type) {
        return experiment.getStatus().condition(type).orElseThrow().reason();
    }

    Verdict verdict() {
        return experiment.getStatus().verdict();
    }
}
