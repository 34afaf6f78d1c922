package dev.flushpoint.operator.kind.flush;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.TaskSpec;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushReport;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.flush.FlushRunSpec;
import dev.flushpoint.api.flush.FlushTrial;
import dev.flushpoint.api.flush.RuleFlushSpec;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.experiment.ExperimentKind;
import dev.flushpoint.results.EvaluatedTrial;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Builds the NodeRuns and the status fields of a RuleFlushExperiment. */
public final class RuleFlushKind implements ExperimentKind<RuleFlushSpec, FlushResult> {
    @Override
    public Optional<String> overLimit(RuleFlushSpec spec, Duration longestFault) {
        return Optional.ofNullable(spec.maxOutage())
                .map(Durations::parse)
                .flatMap(maxOutage -> spec.overLimit(maxOutage, longestFault));
    }

    @Override
    public TaskSpec task(RuleFlushSpec spec) {
        return new FlushRunSpec(
                spec.flush(),
                spec.recoverWithin(),
                spec.maxOutage(),
                spec.trials(),
                spec.testRepair(),
                spec.acceptHealedBy());
    }

    @Override
    public FlushResult result(NodeRun run, @Nullable Verdict verdict) {
        Optional<FlushReport> report = Optional.ofNullable(run.getStatus().flush());
        List<EvaluatedTrial> trials = EvaluatedTrial.worstFirst(run);
        Optional<FlushResult.Trials> spread = trials.stream().findFirst().map(_ -> EvaluatedTrial.spread(trials));
        Optional<FlushTrial> worst = trials.stream().findFirst().map(EvaluatedTrial::trial);
        return new FlushResult(
                run.getSpec().node(),
                run.getMetadata().getName(),
                verdict,
                run.getStatus().proxy(),
                report.map(FlushReport::prediction).orElse(null),
                report.map(FlushReport::plan).orElse(null),
                report.map(FlushReport::objectiveMillis).orElse(null),
                spread.map(FlushResult.Trials::maxMillis).orElse(null),
                worst.map(FlushTrial::rulesBackMillis).orElse(null),
                worst.map(FlushTrial::recoveredBy).orElse(null),
                worst.map(FlushTrial::recoveryTrigger).orElse(null),
                trials.isEmpty()
                        ? null
                        : trials.stream()
                                .anyMatch(
                                        trial -> trial.contradicts(report.get().prediction())),
                spread.orElse(null),
                worst.map(FlushTrial::probes).orElse(null));
    }
}
