package dev.flushpoint.operator.schedule;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.flush.RuleFlushExperiment;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.api.schedule.ExperimentSchedule;
import dev.flushpoint.api.schedule.ScheduleSpec;
import dev.flushpoint.api.schedule.ScheduleStatus;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One schedule, a clock, and the steps that the reconciler and the experiments' controller would take. */
abstract class SchedulePlannerFixture {
    private static final KubernetesSerialization YAML = new KubernetesSerialization();

    final ExperimentSchedule schedule = YAML.unmarshal("""
        metadata: {name: nightly, uid: uid, generation: 1, creationTimestamp: "2026-01-01T00:00:30Z"}
        spec: {schedule: "0 3 * * *", template: {ruleFlush: {nodes: {names: [a]}, flush: Everything}}}
        """, ExperimentSchedule.class);
    final List<Experiment<?, ?>> experiments = new ArrayList<>();
    /** Every slot for which an experiment was created. */
    final List<String> started = new ArrayList<>();

    Instant now = Instant.parse("2026-01-01T00:00:30Z");
    boolean diagnoseOnly;
    Termination nodeRefusal;

    /** Plans once and stores the status, and does nothing else. */
    SchedulePlan store(String creationError) {
        var observed = new SchedulePlanner.Observed(List.copyOf(experiments), creationError, diagnoseOnly, nodeRefusal);
        SchedulePlan plan = SchedulePlanner.plan(schedule, observed, now);
        schedule.setStatus(plan.status());
        return plan;
    }

    SchedulePlan reconcile() {
        SchedulePlan plan = store(null);
        experiments.removeAll(plan.expired());
        plan.create().ifPresent(experiment -> {
            experiments.add(experiment);
            started.add(status().lastScheduleTime());
            store(null);
        });
        return plan;
    }

    SchedulePlan reconcileAt(String time) {
        now = Instant.parse(time);
        return reconcile();
    }

    /** Sets fields of the spec, given in YAML's flow style. */
    @SuppressWarnings("unchecked")
    void edit(String fields) {
        Map<String, Object> spec = new HashMap<>(YAML.convertValue(schedule.getSpec(), Map.class));
        spec.putAll(YAML.unmarshal("---\n{" + fields + "}", Map.class));
        schedule.setSpec(YAML.convertValue(spec, ScheduleSpec.class));
        schedule.getMetadata().setGeneration(schedule.getMetadata().getGeneration() + 1);
    }

    /** Ends the newest experiment. Its node's result is given in YAML's flow style. */
    void end(Verdict verdict, String result, ConditionUpdate... more) {
        List<Condition> conditions = Condition.with(
                List.of(),
                new ConditionUpdate(ConditionType.Restored, Condition.Status.True, Reason.Verified, "Clean."),
                1,
                now);
        for (ConditionUpdate update : more) {
            conditions = Condition.with(conditions, update, 1, now);
        }
        FlushResult node = YAML.unmarshal("---\n{name: a, run: a, " + result + "}", FlushResult.class);
        ((RuleFlushExperiment) experiments.getLast())
                .setStatus(ExperimentStatus.<FlushResult>unseen()
                        .withResult(1, Phase.Completed, verdict, "It ended.", conditions)
                        .withNodes(List.of("a"), List.of("a"), List.of(node)));
    }

    /** Runs the next slot to its end, and returns the Regressed condition. */
    Condition run(Verdict verdict, String result) {
        reconcile();
        reconcileAt(status().nextScheduleTime());
        end(verdict, result);
        now = now.plus(Duration.ofSeconds(20));
        reconcile();
        return condition(ConditionType.Regressed);
    }

    ScheduleStatus status() {
        return schedule.getStatus();
    }

    Condition condition(ConditionType type) {
        return status().condition(type).orElseThrow();
    }
}
