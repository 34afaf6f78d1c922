package dev.flushpoint.results;

import static dev.flushpoint.api.Durations.about;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.pressure.Period;
import dev.flushpoint.api.pressure.PressureReport;
import dev.flushpoint.api.pressure.PressureSettings;
import dev.flushpoint.api.pressure.PressureTrial;
import dev.flushpoint.api.run.NodeRun;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** One node's conntrack pressure. */
final class PressureExplanation extends Explanation {
    private final PressureSettings spec;

    PressureExplanation(NodeRun run, PressureSettings spec) {
        super(run);
        this.spec = spec;
    }

    private PressureReport report() {
        return requireNonNull(run.getStatus().pressure());
    }

    private PressureTrial trial() {
        return requireNonNull(report().trial());
    }

    @Override
    boolean measured() {
        return super.measured() && report().trial() != null;
    }

    @Override
    public String plan() {

        long target = report().targetEntries();
        StringJoiner text = new StringJoiner(" ");
        text.add("On %s this would add about %d entries, to reach %d. %s"
                .formatted(node, target - report().startEntries(), target, report().sizing()));
        report().warnings().forEach(text::add);
        return text.add("Nothing was touched.").toString();
    }

    @Override
    Evaluation evaluate() {
        PressureTrial trial = trial();
        VerdictReason result = judge(trial);
        StringJoiner summary = new StringJoiner(" ").add(result.sentence()).add(losses());
        if (!spec.pins() && trial.during().evictions() > 0) {
            summary.add(
                    "Entries that were never answered make way for new connections, so a flood of them does little harm; Pinned ones, like held connections, do not.");
        }
        trial.heldSurvived()
                .map(survived -> survived ? "Held connections survived." : "Held connections suffered too.")
                .ifPresent(summary::add);
        ConditionUpdate recovered = recovered(trial.trafficReturned(), Reason.Released, recovery(trial));
        return new Evaluation(
                result,
                summary.add(recovery(trial)).toString(),
                recovered,
                trial.during().failed());
    }

    private VerdictReason judge(PressureTrial trial) {

        Period during = trial.during();
        int allowedPercent = requireNonNullElse(spec.maxFailedPercent(), 0);
        String table = "With the conntrack table of %s at %d%% (%d of %d), "
                .formatted(
                        node,
                        Math.round(report().targetEntries() * 100.0 / report().limit()),
                        trial.peakEntries(),
                        report().limit());
        String counted = table + failures(during.failed(), during.attempts());
        // Where the table dropped packets, no failure is put down to the network.
        long lostAnyway =
                during.drops() > 0 ? 0 : run.getStatus().baselineLoss().explainedAmong(during.attempts());
        boolean missed = (during.failed() - lostAnyway) * 100 > allowedPercent * during.attempts();
        if (cutShort()) {
            return VerdictReason.aborted(counted + " before it was cut short.");
        }
        if (!trial.reached()) {
            String message = "The conntrack table of %s reached only %d of the %d entries asked for."
                    .formatted(node, trial.peakEntries(), report().targetEntries());
            return VerdictReason.noEffect(message);
        }
        // An eviction can break a connection during its handshake, but cannot explain over 10% of them failing.
        if (missed && during.drops() == 0 && (during.evictions() == 0 || during.failed() * 10 > during.attempts())) {
            String noDrops = "The kernel reported no conntrack drops, so the failures have another cause.";
            return VerdictReason.disturbed(counted + ". " + noDrops + " Check the backends.");
        }
        String objective = "the objective of " + allowedPercent + "%.";
        if (missed) {
            return VerdictReason.failed(counted + ", past " + objective);
        }
        if (during.attempts() * 2 < expectedAttempts(trial)) {
            return VerdictReason.disturbed(counted + ", but the agent saw less than half of the hold.");
        }
        return VerdictReason.passed(counted + ", within " + objective);
    }

    private long expectedAttempts(PressureTrial trial) {
        long paths = trial.probes().stream()
                .filter(probe -> probe.counts() && probe.from() != ProbeResult.From.Witness)
                .count();
        Duration interval = run.getSpec().probesOrDefault().intervalOrDefault();
        return Math.max(1, paths * spec.holdTime().dividedBy(interval));
    }

    private static String recovery(PressureTrial trial) {
        if (!trial.trafficReturned()) {
            return "Traffic did not return after the release: check the backends.";
        }
        return trial.recoveryMillis() == 0
                ? "Traffic was working at the release."
                : "Traffic returned %s after the release.".formatted(about(trial.recoveryMillis()));
    }

    private String losses() {
        Period during = trial().during();
        return "The kernel dropped %d packets and evicted %d entries.".formatted(during.drops(), during.evictions());
    }

    @Override
    public String cause() {
        String effect = trial().during().drops() > 0
                ? "A new connection needs an entry, and the kernel drops its packets when there is no room for one."
                : trial().during().evictions() > 0
                        ? "The kernel made room for new connections by evicting entries that had never been answered."
                        : "The table kept room for new connections.";
        return "The experiment filled the conntrack table of %s to %d of its %d entries. %s"
                .formatted(node, trial().peakEntries(), report().limit(), effect);
    }

    @Override
    public String blastRadius() {
        return "All traffic on %s shares the table, including kubelet's probes. %s".formatted(node, losses());
    }

    @Override
    public @Nullable String advice(ExperimentStatus<?> status, Install install) {
        return status.verdict() == Verdict.Failed
                ? "%s Also alert on FlushpointConntrackNearlyFull, and see what fills the table with `kubectl flushpoint census %s`."
                        .formatted(ConntrackSizing.change(report().startEntries() + added()), node)
                : null;
    }

    private long added() {
        return spec.addEntries() == null ? report().targetEntries() - report().startEntries() : spec.addEntries();
    }

    /** A share of the limit would fill a larger table just the same. */
    @Override
    String proof(Install install) {
        return command(Map.of("fillPercent", "", "addEntries", Long.toString(added())));
    }

    @Override
    public List<Column> figures() {
        Period during = trial().during();
        return List.of(
                new Column("Failed", Wording.share(during.failed(), during.attempts())),
                new Column("Drops", Long.toString(during.drops())),
                new Column("Peak entries", Long.toString(trial().peakEntries())));
    }

    @Override
    public List<String> overruns() {

        long hold = spec.holdTime().toMillis();
        long outage = trial().probes().stream()
                .filter(ProbeResult::counts)
                .mapToLong(ProbeResult::outageMillis)
                .max()
                .orElse(0);
        List<String> sentences = new ArrayList<>();
        if (Wording.visiblyPast(outage, hold)) {
            sentences.add(
                    "On %s, failures spanned %s, though the hold was %s. The hold leaves out the filling and the release, and traffic returned %s after the release began."
                            .formatted(node, about(outage), about(hold), about(trial().recoveryMillis())));
        }
        if (trial().peakEntries() > report().limit()) {
            sentences.add(
                    "On %s, the peak of %d entries is above the limit of %d, because the kernel counts a new entry before it checks the limit."
                            .formatted(node, trial().peakEntries(), report().limit()));
        }
        return sentences;
    }

    @Override
    public List<Table> tables() {
        return List.of(new Table(
                "The conntrack table of " + node,
                List.of("Period", "Entries at its end", "Drops", "Evictions", "Failed connections"),
                List.of(
                        row("Baseline", trial().before()),
                        row("Hold", trial().during()),
                        row("Recovery", trial().after()))));
    }

    private static List<String> row(String name, Period period) {
        return List.of(
                name,
                Long.toString(period.entries()),
                Long.toString(period.drops()),
                Long.toString(period.evictions()),
                Wording.share(period.failed(), period.attempts()));
    }

    @Override
    List<ChartMark> marks(RecordedTrial recorded) {
        Long released = recorded.recoveredMillis();
        Long peak = recorded.conntrackPeakMillis();
        if (!measured() || released == null) {
            return List.of();
        }
        List<ChartMark> marks = new ArrayList<>();
        if (trial().reached() && peak != null) {
            long hold = spec.holdTime().toMillis();
            // Real traffic can make the peak come later than the level was reached.
            long from = Math.max(0, Math.min(peak, released - hold));
            int allowed = requireNonNullElse(spec.maxFailedPercent(), 0);
            String objective = allowed == 0 ? "no connection fails" : "at most " + allowed + "% fail";
            String meaning =
                    "The hold, in which the new connections that fail are counted. It starts when the table reaches the level.";
            marks.add(ChartMark.objective(objective, from, Math.min(from + hold, released), meaning));
        }
        marks.add(ChartMark.event("Released", "", released, "The agent had removed its entries from the table."));
        return marks;
    }
}
