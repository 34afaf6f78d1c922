package dev.flushpoint.operator.kind.pressure;

import dev.flushpoint.api.TaskSpec;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.pressure.Period;
import dev.flushpoint.api.pressure.PressureReport;
import dev.flushpoint.api.pressure.PressureResult;
import dev.flushpoint.api.pressure.PressureResultBuilder;
import dev.flushpoint.api.pressure.PressureRunSpec;
import dev.flushpoint.api.pressure.PressureSpec;
import dev.flushpoint.api.pressure.PressureTrial;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.experiment.ExperimentKind;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Builds the NodeRuns and the status fields of a ConntrackPressure. */
public final class PressureKind implements ExperimentKind<PressureSpec, PressureResult> {
    private static final int PODS_LISTED = 50;

    @Override
    public Optional<String> overLimit(PressureSpec spec, Duration longestFault) {
        return spec.overLimit(longestFault);
    }

    @Override
    public TaskSpec task(PressureSpec spec) {
        return new PressureRunSpec(
                spec.fillPercent(),
                spec.addEntries(),
                spec.duration(),
                spec.ramp(),
                spec.entries(),
                spec.maxFailedPercent());
    }

    @Override
    public PressureResult withPodsAtRisk(PressureResult result, List<String> pods) {
        return PressureResultBuilder.builder(result)
                .podsAtRisk(pods.stream().limit(PODS_LISTED).toList())
                .build();
    }

    @Override
    public PressureResult result(NodeRun run, @Nullable Verdict verdict) {
        Optional<PressureReport> report = Optional.ofNullable(run.getStatus().pressure());
        Optional<PressureTrial> trial = report.map(PressureReport::trial);
        Optional<Period> during = trial.map(PressureTrial::during);
        return new PressureResult(
                run.getSpec().node(),
                run.getMetadata().getName(),
                verdict,
                report.map(PressureReport::limit).orElse(null),
                report.map(PressureReport::targetEntries).orElse(null),
                report.map(PressureReport::sizing).orElse(null),
                verdict == Verdict.Planned ? List.of() : null,
                trial.map(PressureTrial::peakEntries).orElse(null),
                during.map(Period::drops).orElse(null),
                during.map(Period::evictions).orElse(null),
                during.map(Period::attempts).orElse(null),
                during.map(Period::failed).orElse(null),
                trial.flatMap(PressureTrial::heldSurvived).orElse(null),
                trial.filter(PressureTrial::trafficReturned)
                        .map(PressureTrial::recoveryMillis)
                        .orElse(null),
                trial.map(PressureTrial::before).orElse(null),
                during.orElse(null),
                trial.map(PressureTrial::after).orElse(null),
                trial.map(PressureTrial::probes).orElse(null),
                run.getStatus().proxy());
    }
}
