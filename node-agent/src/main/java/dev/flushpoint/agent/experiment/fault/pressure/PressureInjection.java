package dev.flushpoint.agent.experiment.fault.pressure;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.agent.experiment.fault.Injection;
import dev.flushpoint.agent.experiment.fault.Restorer;
import dev.flushpoint.agent.experiment.fault.UndoRecord;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.probe.WindowStats;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.diagnosis.Passage.End;
import dev.flushpoint.api.pressure.Period;
import dev.flushpoint.api.pressure.PressureSettings;
import dev.flushpoint.api.pressure.PressureTrial;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.conntrack.ConntrackFiller;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import java.time.Duration;
import java.util.OptionalLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The only trial of a ConntrackPressure. Its periods are the baseline, the ramp, the hold and the recovery. */
final class PressureInjection implements Injection {
    private final PressureSettings spec;
    private final long target;
    private final Duration longest;
    private final Prober probes;
    private final MonotonicClock clock;
    private final Consumer<PressureTrial> report;
    private final FillLoop fill;
    private final PressureUndo undo = new PressureUndo(ConntrackFiller.MARK);

    private final Start baseline;
    private @Nullable Start ramp;
    private volatile @Nullable Start hold;
    private @Nullable Start release;

    /** The start of a period, which is also the end of the one before it. */
    private record Start(long nanoTime, long entries, Conntrack.Losses losses, WindowStats window) {
        Period until(Start end) {
            return new Period(
                    end.entries,
                    end.losses.dropsSince(losses),
                    end.losses.evictionsSince(losses),
                    window.attempts(),
                    window.failed(),
                    window.micros(50),
                    window.micros(99));
        }
    }

    PressureInjection(
            PressureSettings spec,
            long target,
            Duration longest,
            Prober probes,
            Conntrack.Losses atPreflight,
            MonotonicClock clock,
            Consumer<PressureTrial> report) {
        this.clock = clock;
        this.spec = spec;
        this.target = target;
        this.longest = longest;
        this.probes = probes;
        this.report = report;
        baseline = new Start(0, 0, atPreflight, probes.window());
        fill = new FillLoop(spec, target, clock, () -> hold = now());
    }

    private Start now() {
        return new Start(clock.now(), Conntrack.usage().entries(), Conntrack.losses(), probes.newWindow());
    }

    @Override
    public UndoRecord undo() {
        return undo;
    }

    @Override
    public String inject() {
        ramp = now();
        fill.start(longest);
        String entries = spec.pins() ? "pinned" : "evictable";
        String pace = spec.rampTime().isZero() ? "" : " over " + Durations.format(spec.rampTime());
        return "Filling the conntrack table to %d entries with %s ones%s, and holding it there for %s."
                .formatted(target, entries, pace, Durations.format(spec.holdTime()));
    }

    @Override
    public boolean over(boolean probeFailed) {
        return fill.over();
    }

    @Override
    public OptionalLong blockingSince(long injectedAt) {
        return fill.fullSince();
    }

    @Override
    public Restorer restorer() {
        return undo.restorer(() -> {
            fill.stop();
            release = release == null ? now() : release;
        });
    }

    @Override
    public String recovered(End end) {
        Duration removal = clock.since(requireNonNull(release).nanoTime);
        return "The agent removed its entries in %s.".formatted(Durations.about(removal.toMillis()));
    }

    @Override
    public void measured(ProbeSummary summary) {
        Start ramped = requireNonNull(ramp);
        Start released = requireNonNull(release);
        long upSince = probes.upSince().orElse(released.nanoTime);
        long recovery = Math.max(0, (upSince - released.nanoTime) / 1_000_000);
        report.accept(new PressureTrial(
                fill.reached(),
                fill.peak(),
                baseline.until(ramped),
                requireNonNullElse(hold, ramped).until(released),
                released.until(now()),
                recovery,
                summary.trafficReturned(),
                summary.probes()));
    }
}
