package dev.flushpoint.operator.kind.pressure;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Condition.Status;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.TaskSpec;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.pressure.Period;
import dev.flushpoint.api.pressure.PressureReport;
import dev.flushpoint.api.pressure.PressureResult;
import dev.flushpoint.api.pressure.PressureRunSpec;
import dev.flushpoint.api.pressure.PressureSettings;
import dev.flushpoint.api.pressure.PressureSpec;
import dev.flushpoint.api.pressure.PressureTrial;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.experiment.Evaluation;
import dev.flushpoint.operator.experiment.ExperimentKind;
import dev.flushpoint.operator.experiment.VerdictReason;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Builds and evaluates the NodeRuns of a ConntrackPressure. */
public final class PressureKind implements ExperimentKind<PressureSpec, PressureResult> {
    private static final int PODS_LISTED = 50;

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
                .map(trial -> evaluation(run, trial));
    }

    private static Evaluation evaluation(NodeRun run, PressureTrial trial) {
        Period during = trial.during();
        VerdictReason result = rule(run, trial);
        String recovery = recovery(trial);
        StringJoiner summary = new StringJoiner(" ").add(result.sentence());
        summary.add(
                "The kernel dropped %d packets and evicted %d entries.".formatted(during.drops(), during.evictions()));
        if (!requireNonNull(run.getSpec().pressure()).pins() && during.evictions() > 0) {
            summary.add(
                    "Entries that were never answered make way for new connections, so a flood of them does little harm; Pinned ones, like held connections, do not.");
        }
        heldSurvived(trial)
                .ifPresent(survived ->
                        summary.add(survived ? "Held connections survived." : "Held connections suffered too."));
        boolean returned = trial.trafficReturned();
        Reason reason = returned ? Reason.Released : Reason.StillDown;
        var recovered = new ConditionUpdate(ConditionType.Recovered, Status.of(returned), reason, recovery);
        return new Evaluation(result, summary.add(recovery).toString(), recovered, during.failed());
    }

    private static VerdictReason rule(NodeRun run, PressureTrial trial) {
        PressureSettings settings = requireNonNull(run.getSpec().pressure());
        PressureReport report = requireNonNull(run.getStatus().pressure());
        Period during = trial.during();
        int allowedPercent = requireNonNullElse(settings.maxFailedPercent(), 0);
        String table = "With the conntrack table of %s at %d%% (%d of %d), "
                .formatted(run.getSpec().node(), settings.fillPercent(), trial.peakEntries(), report.limit());
        String counted = table + VerdictReason.failures(run, during.failed(), during.attempts());
        // Where the table dropped packets, no failure is put down to the network.
        long lostAnyway =
                during.drops() > 0 ? 0 : run.getStatus().baselineLoss().explainedAmong(during.attempts());
        boolean missed = (during.failed() - lostAnyway) * 100 > allowedPercent * during.attempts();
        if (VerdictReason.cutShort(run)) {
            return new VerdictReason(Verdict.Aborted, Reason.AbortRequested, counted + " before it was cut short.");
        }
        if (!trial.reached()) {
            String message = "The conntrack table of %s reached only %d of the %d entries asked for."
                    .formatted(run.getSpec().node(), trial.peakEntries(), report.targetEntries());
            return new VerdictReason(Verdict.Inconclusive, Reason.NoEffect, message);
        }
        // An eviction can break a connection during its handshake, but cannot explain over 10% of them failing.
        if (missed && during.drops() == 0 && (during.evictions() == 0 || during.failed() * 10 > during.attempts())) {
            String noDrops = "The kernel reported no conntrack drops, so the failures have another cause.";
            return VerdictReason.disturbed(counted + ". " + noDrops + " Check the backends.");
        }
        String objective = "the objective of " + allowedPercent + "%.";
        if (missed) {
            return new VerdictReason(Verdict.Failed, Reason.ObjectiveMissed, counted + ", past " + objective);
        }
        if (during.attempts() * 2 < expectedAttempts(run, settings, trial)) {
            return VerdictReason.disturbed(counted + ", but the agent saw less than half of the hold.");
        }
        return new VerdictReason(Verdict.Passed, Reason.WithinObjective, counted + ", within " + objective);
    }

    private static long expectedAttempts(NodeRun run, PressureSettings settings, PressureTrial trial) {
        long paths = trial.probes().stream()
                .filter(probe -> probe.counts() && probe.from() != ProbeResult.From.Witness)
                .count();
        Duration interval = run.getSpec().probesOrDefault().intervalOrDefault();
        return Math.max(1, paths * settings.holdTime().dividedBy(interval));
    }

    private static String recovery(PressureTrial trial) {
        if (!trial.trafficReturned()) {
            return "Traffic did not return after the release: check the backends.";
        }
        return trial.recoveryMillis() == 0
                ? "Traffic was working at the release."
                : "Traffic returned %s after the release.".formatted(Durations.about(trial.recoveryMillis()));
    }

    private static Optional<Boolean> heldSurvived(PressureTrial trial) {
        return trial.probes().stream()
                .filter(probe -> probe.flow() == ProbeResult.Flow.HeldTCP)
                .map(probe -> probe.failures() == 0)
                .reduce(Boolean::logicalAnd);
    }

    @Override
    public String plan(NodeRun run) {
        PressureReport report = requireNonNull(run.getStatus().pressure());

        long target = report.targetEntries();
        StringJoiner text = new StringJoiner(" ");
        text.add("On %s this would add about %d entries, to reach %d. %s"
                .formatted(run.getSpec().node(), target - report.startEntries(), target, report.sizing()));
        report.warnings().forEach(text::add);
        return text.add("Nothing was touched.").toString();
    }

    @Override
    public PressureResult withPodsAtRisk(PressureResult result, List<String> pods) {
        return result.withPodsAtRisk(pods.stream().limit(PODS_LISTED).toList());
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
                trial.flatMap(PressureKind::heldSurvived).orElse(null),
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
