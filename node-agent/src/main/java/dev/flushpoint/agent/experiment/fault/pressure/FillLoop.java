package dev.flushpoint.agent.experiment.fault.pressure;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.flushpoint.api.pressure.PressureSettings;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.conntrack.ConntrackFiller;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.OptionalInt;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Fills the conntrack table to a target and holds it there, on its own thread. */
final class FillLoop {
    private static final Duration TICK = Duration.ofMillis(10);
    /** A conservative renewal rate, so that a large table's entries do not expire before they are renewed. */
    private static final long RENEWED_PER_SECOND = 150_000;

    private static final Duration RENEWAL = Duration.ofSeconds(4);
    private static final Duration PAST_THE_END = Duration.ofSeconds(2);
    /** Keeps each step short, so that a stop or a top-up never waits long. */
    private static final int STEP = 8_192;

    private final PressureSettings spec;
    private final long target;
    private final MonotonicClock clock;
    private final Runnable onReached;
    private final Thread thread = Thread.ofPlatform().name("filler").daemon().unstarted(this::run);

    private volatile boolean stopped;
    private volatile boolean reached;
    private volatile long endAt;
    private volatile long peak;
    private volatile OptionalLong fullSince = OptionalLong.empty();
    private volatile @Nullable RuntimeException failure;

    FillLoop(PressureSettings spec, long target, MonotonicClock clock, Runnable onReached) {
        this.clock = clock;
        this.spec = spec;
        this.target = target;
        this.onReached = onReached;
    }

    /** @param longest the loop stops after this long, whether or not the target was reached */
    void start(Duration longest) {
        endAt = clock.now() + longest.toNanos();
        thread.start();
    }

    private void run() {
        try (ConntrackFiller filler = new ConntrackFiller(spec.pins())) {
            long startAt = clock.now();
            long startEntries = Conntrack.usage().entries();
            long renewedAt = startAt;
            OptionalInt renewing = OptionalInt.empty();
            while (!stopped && !over()) {
                boolean behind = topUp(filler, wanted(startEntries, target, clock.since(startAt), spec.rampTime()));
                if (renewing.isEmpty() && clock.since(renewedAt).compareTo(RENEWAL) >= 0) {
                    renewedAt = clock.now();
                    renewing = OptionalInt.of(0);
                }
                if (renewing.isPresent()) {
                    renewing = filler.renew(renewing.getAsInt(), STEP, timeout());
                } else if (!behind) {
                    clock.sleep(TICK);
                }
            }
        } catch (RuntimeException e) {
            failure = e;
        }
    }

    /** Adds up to one step of entries. Returns whether more are still missing. */
    private boolean topUp(ConntrackFiller filler, long wanted) {
        Conntrack.Usage usage = Conntrack.usage();
        long entries = usage.entries();
        peak = Math.max(peak, entries);
        if (fullSince.isEmpty() && entries >= usage.limit() - usage.limit() / 10_000) {
            fullSince = OptionalLong.of(clock.now());
        }
        // Real entries come and go, so the exact count may never be seen.
        if (!reached && wanted == target && entries >= target - target / 10_000) {
            reached = true;
            endAt = clock.now() + Math.min(spec.holdTime().toNanos(), endAt - clock.now());
            onReached.run();
        }
        filler.add(Math.clamp(wanted - entries, 0, STEP), timeout());
        return wanted - entries > STEP;
    }

    static long wanted(long start, long target, Duration elapsed, Duration ramp) {
        return elapsed.compareTo(ramp) >= 0
                ? target
                : start + Math.round((target - start) * ((double) elapsed.toNanos() / ramp.toNanos()));
    }

    /**
     * The entries' timeout, which limits how long the pressure outlasts a dead agent: two renewals, or until just past
     * the planned end. During the ramp, the end counts as one hold time away.
     */
    private Duration timeout() {
        Duration nextRenewal = RENEWAL.plusMillis(target * 1_000 / RENEWED_PER_SECOND);
        Duration left = reached
                ? Duration.ofNanos(endAt - clock.now())
                : Collections.max(List.of(spec.holdTime(), nextRenewal));
        return Collections.min(List.of(nextRenewal.multipliedBy(2), left)).plus(PAST_THE_END);
    }

    /** Whether the hold time has passed. Throws if filling has failed. */
    boolean over() {
        RuntimeException cause = failure;
        if (cause != null) {
            throw new IllegalStateException("filling the table failed: " + cause.getMessage(), cause);
        }
        return clock.now() - endAt >= 0;
    }

    boolean reached() {
        return reached;
    }

    /** When the table was first seen full. */
    OptionalLong fullSince() {
        return fullSince;
    }

    long peak() {
        return peak;
    }

    void stop() {
        stopped = true;
        Uninterruptibles.joinUninterruptibly(thread);
    }
}
