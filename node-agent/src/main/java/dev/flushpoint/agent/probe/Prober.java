package dev.flushpoint.agent.probe;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProbeSettings;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.BaselineLoss;
import dev.flushpoint.api.run.ProbeCoverage;
import dev.flushpoint.api.run.ProbeHistory;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.NetworkNamespace;
import dev.flushpoint.dataplane.linux.SystemException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Sends probes. {@link #send} returns a flow's attempts when its schedule is over. An instance probes a set of paths at
 * a fixed rate, until it is closed or its lifetime is over, and keeps statistics in place of the attempts.
 */
public final class Prober implements AutoCloseable {
    private final NavigableMap<Long, WindowStats> windows =
            new ConcurrentSkipListMap<>(Map.of(Long.MIN_VALUE, new WindowStats()));
    private final List<PathStats> pathStats;
    private final Duration interval;
    private final Map<ProbeLoop, CompletableFuture<Void>> loops = new HashMap<>();

    private final BaselineCheck baseline;
    private BaselineLoss baselineLoss = BaselineLoss.NONE;
    private OptionalLong closedAt = OptionalLong.empty();

    /**
     * @param pod the namespace for the paths from a pod
     * @param lifetime bounds the traffic of a run that is stuck
     */
    public Prober(List<ProbePath> paths, ProbeSettings settings, @Nullable NetworkNamespace pod, Duration lifetime) {
        this(paths, settings, pod, lifetime, 1);
    }

    /** A prober that tolerates scattered timeouts until {@link #beginTrial}, and afterwards if it saw any. */
    public static Prober withBaseline(
            List<ProbePath> paths, ProbeSettings settings, @Nullable NetworkNamespace pod, Duration lifetime) {
        return new Prober(paths, settings, pod, lifetime, BaselineCheck.SHORTEST_OUTAGE);
    }

    private Prober(
            List<ProbePath> paths,
            ProbeSettings settings,
            @Nullable NetworkNamespace pod,
            Duration lifetime,
            int shortestOutage) {
        interval = settings.intervalOrDefault();
        LongFunction<WindowStats> windowAt =
                start -> requireNonNull(windows.floorEntry(start)).getValue();
        pathStats = paths.stream()
                .map(path -> new PathStats(path, interval, windowAt))
                .toList();
        pathStats.forEach(stats -> stats.setShortestOutage(shortestOutage));
        baseline = new BaselineCheck(pathStats, settings);
        pathStats.stream()
                .collect(Collectors.groupingBy(stats -> stats.path().from() == ProbeResult.From.Pod))
                .forEach((inPod, own) -> {
                    ProbeLoop loop = new ProbeLoop(
                            own.stream().map(Prober::recordedIn).toList(),
                            Schedule.atRate(settings, lifetime),
                            settings.httpPath());
                    PodNetwork client = inPod ? new PodNetwork(requireNonNull(pod), null, false, List.of()) : null;
                    loops.put(
                            loop,
                            CompletableFuture.runAsync(
                                    () -> loop.run(client),
                                    Thread.ofPlatform().name("probes").daemon()::start));
                });
    }

    private static ProbeLoop.Sent recordedIn(PathStats stats) {
        return new ProbeLoop.Sent(
                stats.path(), attempt -> stats.record(attempt.startNanos, attempt.outcome(), attempt.latencyNanos));
    }

    /** @param client null for the node's own network */
    public static List<Attempt> send(@Nullable PodNetwork client, Flow flow, Schedule schedule) {
        return send(client, List.of(flow), schedule);
    }

    /** Hands each attempt over as it ends, on the probes' own thread. */
    public static void send(
            @Nullable PodNetwork client, List<? extends Flow> flows, Schedule schedule, Consumer<Attempt> results) {
        List<ProbeLoop.Sent> sent =
                flows.stream().map(flow -> new ProbeLoop.Sent(flow, results)).toList();
        new ProbeLoop(sent, schedule, null).run(client);
    }

    /** Sends several flows side by side, and returns the attempts of them all. */
    public static List<Attempt> send(@Nullable PodNetwork client, List<? extends Flow> flows, Schedule schedule) {
        List<Attempt> attempts = new ArrayList<>();
        send(client, flows, schedule, attempts::add);
        return attempts;
    }

    /** @throws Refusal unless the conntrack table can be read, and has room for probes on this many paths */
    public static void requireConntrackRoom(int paths, ProbeSettings settings) {
        long needed = paths * (settings.timeoutOrDefault().dividedBy(settings.intervalOrDefault()) + 2);
        Conntrack.Usage usage;
        try (Conntrack conntrack = new Conntrack()) {
            InetSocketAddress nowhere = new InetSocketAddress(InetAddress.ofLiteral("192.0.2.1"), 9);
            conntrack.find(new Tuple(Tuple.UDP, nowhere, nowhere));
            usage = Conntrack.usage();
        } catch (SystemException e) {
            throw new Refusal(
                    Reason.ConntrackUnavailable,
                    "The conntrack table cannot be read (%s), and the probes need it. Load the nf_conntrack_netlink module on the node."
                            .formatted(e.getMessage()));
        }
        if (usage.entries() + needed > usage.limit() * 9 / 10) {
            throw new Refusal(
                    Reason.ConntrackTooFull,
                    "The conntrack table holds %d of %d entries, and the probes' %d would take it past 90%%. Raise spec.probes.interval, or choose a quieter node."
                            .formatted(usage.entries(), usage.limit(), needed));
        }
    }

    /** Throws if the probes themselves have broken down, so that their silence is not read as a result. */
    public void check() {
        for (CompletableFuture<Void> loop : loops.values()) {
            if (loop.isCompletedExceptionally()) {
                throw new IllegalStateException(
                        "the probes stopped: " + loop.exceptionNow().getMessage(), loop.exceptionNow());
            }
        }
    }

    /** Like {@link #check}, and also throws if the probes have outlived their lifetime. */
    public void requireRunning() {
        check();
        if (loops.keySet().stream().anyMatch(ProbeLoop::expired)) {
            throw new IllegalStateException("the run took longer than its probes may last");
        }
    }

    /** Why the probes so far are no healthy baseline, if they are not. */
    public Optional<String> baselineProblem() {
        return baseline.problem();
    }

    /** Marks the end of the baseline, from which {@link #coverage} counts. */
    public void beginTrial() {
        long now = System.nanoTime();
        baselineLoss = baseline.loss();
        pathStats.forEach(stats -> {
            stats.countGapsFrom(now);
            stats.setShortestOutage(baselineLoss.shortestOutage());
        });
    }

    /** How completely the probes covered the trial. Call this after {@link #close}. */
    public ProbeCoverage coverage(boolean trafficReturned, int runnablePerProcessor) {
        List<ProbeGaps> gaps =
                counted().map(stats -> stats.gapsUntil(closedAt.orElseThrow())).toList();
        return new ProbeCoverage(
                gaps.stream().mapToLong(ProbeGaps::longestMillis).max().orElse(0),
                gaps.stream().mapToInt(ProbeGaps::probedPercent).min().orElse(0),
                trafficReturned,
                runnablePerProcessor,
                baselineLoss.lost() == 0 ? null : baselineLoss);
    }

    public List<ProbeResult> results() {
        return pathStats.stream().map(PathStats::result).toList();
    }

    public int minStepsPerCell() {
        return (int) Math.ceilDiv(interval.toNanos(), PathHistoryBuffer.STEP.toNanos());
    }

    public List<ProbeHistory.PathHistory> histories(int stepsPerCell) {
        return pathStats.stream().map(stats -> stats.history(stepsPerCell)).toList();
    }

    /** Whether any new connection through the Service has failed. */
    public boolean anyFailed() {
        return firstFailure().isPresent();
    }

    /** Whether new connections through the Service have worked on every path for this long, and past the given time. */
    public boolean upFor(Duration streak, long afterNanos) {
        return counted().allMatch(stats -> stats.upFor(streak, afterNanos));
    }

    /** Whether the latest attempt on every path succeeded, and started after the given time. */
    public boolean allUpAt(long nanoTime) {
        return pathStats.stream().allMatch(stats -> stats.upFor(Duration.ZERO, nanoTime));
    }

    /** Whether some path through the Service has been failing for this long. */
    public boolean downFor(Duration streak) {
        return counted().anyMatch(stats -> stats.downFor(streak));
    }

    /** The window that attempts count in now. */
    public WindowStats window() {
        return requireNonNull(windows.lastEntry()).getValue();
    }

    /** Counts the attempts that start from now on in a window of their own. */
    public WindowStats newWindow() {
        WindowStats window = new WindowStats();
        windows.put(System.nanoTime(), window);
        return window;
    }

    /** When the first new connection through the Service to fail started. */
    public OptionalLong firstFailure() {
        return counted().flatMapToLong(stats -> stats.firstFailure().stream()).min();
    }

    /** When the paths to this address began to fail, if they have not worked since. */
    public OptionalLong downSince(InetSocketAddress target) {
        return pathStats.stream()
                .filter(stats -> stats.path().target().get().equals(target))
                .flatMapToLong(stats -> stats.downSince().stream())
                .min();
    }

    /** When the last path to recover did so. Empty if none failed. */
    public OptionalLong upSince() {
        return counted().flatMapToLong(stats -> stats.upSince().stream()).max();
    }

    public long outageMillis() {
        return counted().mapToLong(stats -> stats.result().outageMillis()).max().orElse(0);
    }

    /** What the probes saw. Call this after {@link #close}. */
    public ProbeSummary summary(boolean trafficReturned) {
        long outage = outageMillis();
        // The worst outage may have been this long, because the agent was paused.
        long longestPossible = counted()
                .mapToLong(stats -> stats.result().outageMillis() + stats.uncertainMillis())
                .max()
                .orElse(0);
        long controlDown = pathStats.stream()
                .filter(stats -> stats.path().to() == ProbeResult.To.Backend)
                .mapToLong(PathStats::downMillis)
                .max()
                .orElse(0);
        return new ProbeSummary(outage, longestPossible - outage, controlDown, trafficReturned, results());
    }

    private Stream<PathStats> counted() {
        return pathStats.stream().filter(stats -> stats.path().counts());
    }

    /** Waits for the attempts in flight, after which the results no longer change. */
    @Override
    public void close() {
        closedAt = OptionalLong.of(closedAt.orElse(System.nanoTime()));
        loops.keySet().forEach(ProbeLoop::stop);
        loops.values().forEach(loop -> loop.exceptionally(_ -> null).join());
    }
}
