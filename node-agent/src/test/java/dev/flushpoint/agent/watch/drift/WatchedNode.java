package dev.flushpoint.agent.watch.drift;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Comparators;
import dev.flushpoint.agent.Captured;
import dev.flushpoint.agent.MonitorLoop;
import dev.flushpoint.agent.RepairCoordinator;
import dev.flushpoint.agent.proxy.ScriptedCache;
import dev.flushpoint.agent.proxy.ScriptedCluster;
import dev.flushpoint.agent.proxy.ScriptedProxy;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.NftSocket;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Queue;
import java.util.stream.Stream;

/** A DriftMonitor on the real kernel and the real nft. The test runs its loops one step at a time. */
final class WatchedNode implements AutoCloseable {
    final ScriptedProxy proxy;
    final ScriptedCache cache = new ScriptedCache();
    final ScriptedCluster cluster;
    final RepairCoordinator coordinator;
    final MeterRegistry metrics = new SimpleMeterRegistry();
    final DriftMonitor monitor;

    /** The requests that the API server has yet to answer. */
    final Queue<Runnable> questions = new ArrayDeque<>();

    boolean apiStalled;
    boolean probesFail;
    volatile boolean losesNotifications;
    DriftMonitor.State state;

    private volatile boolean closed;

    /** The API calls for the rules that the kernel has now. */
    WatchedNode(ScriptedProxy proxy, boolean repair, Path folder, DataplaneStatus earlier) {
        this.proxy = proxy;
        cache.set(ScriptedProxy.matching(routes()));
        cache.confirms = () -> !apiStalled;
        cluster = new ScriptedCluster(
                ScriptedCluster.withResyncService(cache.table().orElseThrow()));
        coordinator = new RepairCoordinator(repair, proxy.clock);
        monitor = new DriftMonitor(
                new DriftMonitor.Parts(
                        proxy,
                        cache,
                        cluster,
                        coordinator,
                        new IncidentFiles(folder),
                        questions::add,
                        () -> probesFail,
                        metrics,
                        proxy.clock),
                earlier,
                published -> state = published);
        monitor.writes().subscribe();
        Thread.ofPlatform().daemon().start(() -> {
            while (!closed) {
                monitor.writes()
                        .receive((socket, subscriber) -> socket.receive((type, sender, payload) -> {
                            if (losesNotifications) {
                                throw new SystemException("no buffer space");
                            }
                            subscriber.message(type, sender, payload);
                        }));
            }
        });
    }

    KernelRoutes routes() {
        boolean failing = proxy.toolsFail;
        proxy.toolsFail = false;
        KernelRoutes routes = proxy.find().dataplane(IpFamily.IPv4).read().table(Captured.SETTINGS);
        proxy.toolsFail = failing;
        return routes;
    }

    MonitorLoop checks() {
        return monitor.loops().get(0);
    }

    MonitorLoop repairs() {
        return monitor.loops().get(1);
    }

    MonitorLoop resyncs() {
        return monitor.loops().get(2);
    }

    Duration step(MonitorLoop loop) {
        try (NftSocket kernel = new NftSocket()) {
            long latest = kernel.generation();
            assertThat(MonotonicClock.SYSTEM.until(
                            Duration.ofSeconds(10), () -> monitor.writes().generation() >= latest))
                    .isTrue();
        }
        proxy.clock.sleep(Duration.ofMillis(1));
        return loop.runOnce();
    }

    /** Runs the loops as their threads would for that long. */
    void run(Duration time, MonitorLoop... loops) {
        for (long start = proxy.clock.now(); !proxy.clock.elapsed(time, start); ) {
            Duration wait = Stream.of(loops)
                    .map(this::step)
                    .min(Comparator.naturalOrder())
                    .orElseThrow();
            if (!apiStalled && !questions.isEmpty()) {
                questions.remove().run();
            } else {
                proxy.clock.sleep(Comparators.min(wait, time.dividedBy(10)));
            }
        }
    }

    /** Returns the reason of RulesInSync after half a second, without the resync. */
    String settle() {
        run(Duration.ofMillis(500), repairs(), checks());
        return state.conditions().getFirst().reason();
    }

    Incident incident() {
        return state.incidents().getFirst();
    }

    @Override
    public void close() {
        closed = true;
    }
}
