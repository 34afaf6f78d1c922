package dev.flushpoint.operator.kind.pressure;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.NodeChoice;
import dev.flushpoint.api.TaskSpec;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.pressure.Period;
import dev.flushpoint.api.pressure.PressureReport;
import dev.flushpoint.api.pressure.PressureResult;
import dev.flushpoint.api.pressure.PressureRunSpec;
import dev.flushpoint.api.pressure.PressureSpec;
import dev.flushpoint.api.pressure.PressureTrial;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.experiment.Evaluation;
import dev.flushpoint.operator.experiment.ExperimentKind;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Builds and evaluates the NodeRuns of a ConntrackPressure. */
public final class PressureKind implements ExperimentKind<PressureSpec, PressureResult> {
    private static final int PODS_LISTED = 50;
    private static final int PODS_NAMED = 3;

    private final Function<String, List<Pod>> podsOn;

    /** Caches the pods at risk by run name, because each reconcile builds a dry run's summary again. */
    private final Map<String, List<String>> atRisk = new ConcurrentHashMap<>();

    /** @param podsOn lists a node's pods; it is asked only for a dry run */
    public PressureKind(Function<String, List<Pod>> podsOn) {
        this.podsOn = podsOn;
    }

    @Override
    public Optional<String> overLimit(PressureSpec spec, Duration longestFault) {
        return spec.overLimit(longestFault);
    }

    @Override
    public TaskSpec task(PressureSpec spec) {
        return new PressureRunSpec(
                spec.fillPercent(), spec.duration(), spec.ramp(), spec.entries(), spec.maxFailedPercent());
    }

    @Override
    public Optional<Evaluation> evaluate(NodeRun run) {
        return Optional.ofNullable(run.getStatus().pressure())
                .map(PressureReport::trial)
                .map(trial -> new PressureEvaluator(run, trial).evaluation());
    }

    @Override
    public String plan(NodeRun run) {
        PressureReport report = requireNonNull(run.getStatus().pressure());
        List<String> pods = podsAtRisk(run);
        long target = report.targetEntries();
        StringJoiner text = new StringJoiner(" ");
        text.add("On %s this would add about %d entries, to reach %d. %s"
                .formatted(run.getSpec().node(), target - report.startEntries(), target, report.sizing()));
        String named = pods.stream().limit(PODS_NAMED).collect(Collectors.joining(", "));
        String atRisk =
                "A full table blocks liveness probes too, and would get %d of its pods restarted within the duration: %s%s."
                        .formatted(pods.size(), named, pods.size() > PODS_NAMED ? " and more" : "");
        String safe = "No pod there has a network liveness probe that would fail it within the duration.";
        text.add(pods.isEmpty() ? safe : atRisk);
        report.warnings().forEach(text::add);
        return text.add("Nothing was touched.").toString();
    }

    private List<String> podsAtRisk(NodeRun run) {
        if (atRisk.size() > 2 * NodeChoice.MOST) {
            atRisk.clear();
        }
        Duration hold = requireNonNull(run.getSpec().pressure()).holdTime();
        String node = run.getSpec().node();
        return atRisk.computeIfAbsent(run.getMetadata().getName(), _ -> PodsAtRisk.within(hold, podsOn.apply(node)));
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
                verdict == Verdict.Planned
                        ? podsAtRisk(run).stream().limit(PODS_LISTED).toList()
                        : null,
                trial.map(PressureTrial::peakEntries).orElse(null),
                during.map(Period::drops).orElse(null),
                during.map(Period::evictions).orElse(null),
                during.map(Period::attempts).orElse(null),
                during.map(Period::failed).orElse(null),
                trial.flatMap(PressureEvaluator::heldSurvived).orElse(null),
                trial.filter(PressureTrial::trafficReturned)
                        .map(PressureTrial::recoveryMillis)
                        .orElse(null),
                trial.map(PressureTrial::before).orElse(null),
                during.orElse(null),
                trial.map(PressureTrial::after).orElse(null),
                trial.map(PressureTrial::probes).orElse(null));
    }
}
