package dev.flushpoint.agent.inspect;

import dev.flushpoint.api.diagnosis.Attempts;
import dev.flushpoint.api.diagnosis.KernelAccount;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.dataplane.conntrack.ConntrackEntry;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs beside an inspection's probes. It reads the kernel's counters and, in a long inspection, watches the
 * application's connections and reports the counts so far.
 */
final class TrafficWatch implements AutoCloseable {
    /** Another node's client takes about this long, and this node's backends count what it causes. */
    private static final Duration SHORTEST = Duration.ofMillis(900);

    private static final Duration PROGRESS = Duration.ofSeconds(3);

    private final PacketSpec packets;
    private final MonotonicClock clock;
    private final long start;
    private final CompletableFuture<KernelCounters> counters;
    private final CompletableFuture<Optional<KernelAccount.Connections>> connections;
    private volatile @Nullable Supplier<Attempts> counts;

    TrafficWatch(
            NodeInspectionSpec spec,
            PacketSpec packets,
            InspectionContext context,
            AddressGuard service,
            Consumer<Attempts> progress,
            Executor threads) {
        this.packets = packets;
        clock = context.clock();
        start = clock.now();
        if (packets.seconds() == 0) {
            connections = CompletableFuture.completedFuture(Optional.empty());
        } else {
            Duration time = Duration.ofSeconds(packets.seconds());
            ConnectionWatch watch = new ConnectionWatch(service, packets);
            Map<Tuple, ConntrackEntry> before = watch.read();
            connections = CompletableFuture.supplyAsync(() -> Optional.of(watch.watch(before, time, clock)), threads);
            threads.execute(() -> report(time, progress));
        }
        // The first probes come in a burst, which a bandwidth limit would hold back. A long inspection can leave them
        // out.
        counters = packets.seconds() <= PROGRESS.toSeconds()
                ? CompletableFuture.completedFuture(new KernelCounters(spec, packets, context))
                : CompletableFuture.supplyAsync(
                        () -> {
                            clock.sleep(PROGRESS);
                            return new KernelCounters(spec, packets, context);
                        },
                        threads);
    }

    void follow(Supplier<Attempts> source) {
        counts = source;
    }

    private void report(Duration time, Consumer<Attempts> progress) {
        while (!clock.elapsed(time.minus(PROGRESS), start)) {
            clock.sleep(PROGRESS);
            Optional.ofNullable(counts).map(Supplier::get).ifPresent(progress);
        }
    }

    /** Waits for the watch to end. */
    List<KernelAccount> finish(List<KernelAccount.Idle> idle) {
        Optional<KernelAccount.Connections> watched = connections.join();
        if (packets.backends().stream().anyMatch(backend -> backend.containerId() != null)) {
            clock.until(SHORTEST, () -> clock.elapsed(SHORTEST, start));
        }
        return counters.join().accounts().stream()
                .map(account -> account.pod() == null
                        ? new KernelAccount(null, account.rose(), List.of(), watched.orElse(null), idle)
                        : account)
                .toList();
    }

    @Override
    public void close() {
        var _ = counters.thenAccept(KernelCounters::close);
    }
}
