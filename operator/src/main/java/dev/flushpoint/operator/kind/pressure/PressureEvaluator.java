package dev.flushpoint.operator.kind.pressure;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Condition.Status;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.pressure.Period;
import dev.flushpoint.api.pressure.PressureReport;
import dev.flushpoint.api.pressure.PressureSettings;
import dev.flushpoint.api.pressure.PressureTrial;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.experiment.Evaluation;
import dev.flushpoint.operator.experiment.VerdictReason;
import java.util.Optional;
import java.util.StringJoiner;

/** Evaluates one node's conntrack pressure, and builds its summary. */
final class PressureEvaluator {
    private final NodeRun run;
    private final PressureSettings settings;
    private final PressureReport report;
    private final PressureTrial trial;
    private final Period during;
    private final int allowedPercent;

    PressureEvaluator(NodeRun run, PressureTrial trial) {
        this.run = run;
        this.settings = requireNonNull(run.getSpec().pressure());
        this.report = requireNonNull(run.getStatus().pressure());
        this.trial = trial;
        this.during = trial.during();
        this.allowedPercent = requireNonNullElse(settings.maxFailedPercent(), 0);
    }

    Evaluation evaluation() {
        VerdictReason result = rule();
        String recovery = recovery();
        StringJoiner summary = new StringJoiner(" ")
                .add(result.sentence())
                .add("The kernel dropped %d packets and evicted %d entries."
                        .formatted(during.drops(), during.evictions()));
        if (!settings.pins() && during.evictions() > 0) {
            summary.add(
                    "Entries that were never answered make way for new connections, so a flood of them does little harm; Pinned ones, like held connections, do not.");
        }
        heldSurvived(trial)
                .ifPresent(survived ->
                        summary.add(survived ? "Held connections survived." : "Held connections suffered too."));
        Reason reason = trial.trafficReturned() ? Reason.Released : Reason.StillDown;
        var recovered =
                new ConditionUpdate(ConditionType.Recovered, Status.of(trial.trafficReturned()), reason, recovery);
        return result.evaluation(summary.add(recovery).toString(), recovered, during.failed());
    }

    private VerdictReason rule() {
        String table = "With the conntrack table of %s at %d%% (%d of %d), "
                .formatted(run.getSpec().node(), settings.fillPercent(), trial.peakEntries(), report.limit());
        String counted = table + VerdictReason.failures(run, during.failed(), during.attempts());
        boolean missed = during.failed() * 100 > allowedPercent * during.attempts();
        if (VerdictReason.cutShort(run)) {
            return new VerdictReason(Verdict.Aborted, Reason.AbortRequested, counted + " before it was cut short.");
        }
        if (!trial.reached()) {
            return new VerdictReason(
                    Verdict.Inconclusive,
                    Reason.NoEffect,
                    "The conntrack table of %s reached only %d of the %d entries asked for."
                            .formatted(run.getSpec().node(), trial.peakEntries(), report.targetEntries()));
        }
        // An eviction can break a connection during its handshake, but cannot explain over 10% of them failing.
        if (missed && during.drops() == 0 && (during.evictions() == 0 || during.failed() * 10 > during.attempts())) {
            return VerdictReason.disturbed(
                    counted
                            + ". The kernel reported no conntrack drops, so the failures have another cause. Check the backends.");
        }
        if (missed) {
            return new VerdictReason(
                    Verdict.Failed,
                    Reason.ObjectiveMissed,
                    counted + ", past the objective of " + allowedPercent + "%.");
        }
        if (during.attempts() * 2 < expectedAttempts()) {
            return VerdictReason.disturbed(counted + ", but the agent saw less than half of the hold.");
        }
        return new VerdictReason(
                Verdict.Passed, Reason.WithinObjective, counted + ", within the objective of " + allowedPercent + "%.");
    }

    private long expectedAttempts() {
        long paths = trial.probes().stream()
                .filter(probe -> probe.counts() && probe.from() != ProbeResult.From.Witness)
                .count();
        return Math.max(
                1,
                paths
                        * settings.holdTime()
                                .dividedBy(run.getSpec().probesOrDefault().intervalOrDefault()));
    }

    private String recovery() {
        if (!trial.trafficReturned()) {
            return "Traffic did not return after the release: check the backends.";
        }
        return trial.recoveryMillis() == 0
                ? "Traffic was working at the release."
                : "Traffic returned %s after the release.".formatted(Durations.about(trial.recoveryMillis()));
    }

    static Optional<Boolean> heldSurvived(PressureTrial trial) {
        return trial.probes().stream()
                .filter(probe -> probe.flow() == ProbeResult.Flow.HeldTCP)
                .map(probe -> probe.failures() == 0)
                .reduce(Boolean::logicalAnd);
    }
}
