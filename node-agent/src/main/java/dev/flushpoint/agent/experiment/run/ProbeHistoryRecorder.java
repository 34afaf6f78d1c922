package dev.flushpoint.agent.experiment.run;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.experiment.RunStatusReporter;
import dev.flushpoint.agent.probe.PathHistoryBuffer;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.api.run.ProbeHistory;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.linux.HostResources;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Puts a trial's probes into the run's status as they happen, for the live view and the report. */
final class ProbeHistoryRecorder {
    private static final int MAX_CELLS = 160;
    private static final Duration INTERVAL = Duration.ofSeconds(1);

    private final Prober prober;
    private final RunStatusReporter report;
    private final int trial;
    private final Instant start = Instant.now().truncatedTo(ChronoUnit.MILLIS);
    private final long startNanos;
    private final MonotonicClock clock;

    /** The conntrack table's use, from each step at which it changed. */
    private final @Nullable NavigableMap<Integer, Integer> levels;

    private long publishedAt;
    private int sampled = -1;
    private final int processors = HostResources.processors();
    private IntSummaryStatistics runnable = new IntSummaryStatistics();

    ProbeHistoryRecorder(Prober prober, RunStatusReporter report, boolean withConntrack, MonotonicClock clock) {
        this.clock = clock;
        startNanos = clock.now();
        publishedAt = startNanos;
        this.prober = prober;
        this.report = report;
        // A baseline that is tried again replaces the recording of its earlier try.
        trial = report.status().coverage().size();
        levels = withConntrack ? new TreeMap<>(Map.of(0, Conntrack.usage().percent())) : null;
    }

    private int step() {
        return (int) clock.since(startNanos).dividedBy(PathHistoryBuffer.STEP);
    }

    /** Samples, and publishes once a second. Never blocks, so it is safe to call while a fault is in place. */
    void tick() {
        if (step() > sampled) {
            sampled = step();
            runnable.accept(HostResources.runnableThreads());
            sampleConntrack();
        }
        if (clock.elapsed(INTERVAL, publishedAt)) {
            publish();
        }
    }

    private void sampleConntrack() {
        if (levels != null) {
            int percent = Conntrack.usage().percent();
            if (percent != requireNonNull(levels.lastEntry()).getValue()) {
                levels.put(sampled, percent);
            }
        }
    }

    void beginTrial() {
        runnable = new IntSummaryStatistics();
    }

    int runnablePerProcessor() {
        return (int) (runnable.getAverage() / processors);
    }

    void publish() {
        publishedAt = clock.now();
        // A cell spans at least a probe interval, or it would be idle. Doubling keeps a growing chart's shape.
        int steps = Math.max(prober.minStepsPerCell(), 2 * Integer.highestOneBit(step() / MAX_CELLS));
        NavigableMap<Integer, Integer> known = levels;
        List<Integer> percent = known == null
                ? null
                : IntStream.rangeClosed(0, step() / steps)
                        .mapToObj(cell -> requireNonNull(known.floorEntry((cell + 1) * steps - 1))
                                .getValue())
                        .toList();
        long cellMillis = PathHistoryBuffer.STEP.toMillis() * steps;
        ProbeHistory history = new ProbeHistory(start.toString(), cellMillis, prober.histories(steps), percent);
        report.update(status -> status.with(trial, history));
    }
}
