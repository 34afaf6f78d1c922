package dev.flushpoint.e2e.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Watch;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The repair at 5,000 Services: on a quiet cluster, with the API server stalled, and while endpoints keep changing. */
class RepairBench {
    private static final String NODE = Lab.NFTABLES;
    private static final List<String> MODES = List.of("nftables", "iptables");
    /** Can name one mode, and with the word 'deleted' leaves out all but the deleted rules. */
    private static final String ROWS = System.getProperty("rows", "");

    private static final int SERVICES = 5_000;
    private static final int ROUNDS = 5;
    private static final Duration WINDOW = Duration.ofMinutes(2);

    /** Longer than the time within which a second loss slows the repair down. */
    private static final Duration BETWEEN_LOSSES = Duration.ofSeconds(10);

    /** A deleted rule comes back with kube-proxy's full sync, which takes over a minute in iptables mode. */
    private static final Duration FULL_SYNC = Duration.ofMinutes(5);

    private final AtomicInteger changes = new AtomicInteger();

    @Test
    void fiveThousandServices() {
        Lab.upgrade("watch.repair=true");
        ManyServices.pauseOtherNodes();
        Lab.runProxy("--mode", "none");
        ManyServices.add(0, SERVICES);
        List<String> named = MODES.stream().filter(ROWS::contains).toList();
        (named.isEmpty() ? MODES : named).forEach(this::measure);
    }

    private void measure(String mode) {
        String about = "%d Services, %s".formatted(SERVICES, mode);
        ManyServices.runProxy(mode);
        long dump = ManyServices.dumpMillis(mode);
        Figures.print(about + ": the tool's dump %d ms", dump);
        boolean flushes = !ROWS.contains("deleted");
        if (flushes) {
            printFlushes(about + ", quiet", dump, () -> RealLoss.flush(mode, SERVICES, false));
            printFlushes(about + ", the API server stalled", dump, () -> RealLoss.flush(mode, SERVICES, true));
        }
        try (ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor()) {
            ScheduledFuture<?> churn = timer.scheduleAtFixedRate(this::change, 0, 100, TimeUnit.MILLISECONDS);
            String busy = about + ", 10 endpoint changes a second";
            if (flushes) {
                printCost(busy);
                printFlushes(busy, dump, () -> RealLoss.flush(mode, SERVICES, false));
                ManyServices.printPeakMemory(about + ": ");
            }
            AtomicInteger service = new AtomicInteger(SERVICES);
            Figures.print(
                    busy + ": one deleted rule is named after %s (target: %d)",
                    Figures.medianAndWorst(
                            rounds(() -> RealLoss.millisToNameADeletedRule(mode, service.decrementAndGet()))),
                    dump / 2);
            assertThat(churn.isDone()).as("the changes stopped early").isFalse();
        }
        ManyServices.printPeakMemory(about + ", after the resyncs for the deleted rules: ");
    }

    /** The last Services never change, so that their rules can be deleted. */
    private void change() {
        int step = changes.getAndIncrement();
        ManyServices.moveEndpoint(step % (SERVICES - ROUNDS), step / (SERVICES - ROUNDS));
    }

    private static <T> List<T> rounds(Supplier<T> loss) {
        return Stream.generate(() -> {
                    await().atMost(FULL_SYNC)
                            .untilAsserted(
                                    () -> assertThat(new Watch(NODE).status().openIncidents())
                                            .isEmpty());
                    new Watch(NODE).awaitInSync();
                    Lab.sleep(BETWEEN_LOSSES);
                    return loss.get();
                })
                .limit(ROUNDS)
                .toList();
    }

    private static void printFlushes(String about, long dump, Supplier<RealLoss> flush) {
        List<RealLoss> losses = rounds(flush);
        Figures.print(
                about
                        + ": after a real flush a Service in use works in %s (target: %d), and every Service in %s (target: %d); the flush itself took %s",
                Figures.medianAndWorst(
                        losses.stream().map(RealLoss::inUseMillis).toList()),
                dump / 5,
                Figures.medianAndWorst(losses.stream().map(RealLoss::allMillis).toList()),
                dump * 3,
                Figures.medianAndWorst(
                        losses.stream().map(RealLoss::commandMillis).toList()));
    }

    private void printCost(String about) {
        Instant start = Instant.now();
        int made = changes.get();
        double agent = Figures.cpuSeconds(NODE, Lab.AGENT);
        double proxy = Figures.cpuSeconds(NODE, Lab.KUBE_PROXY);
        Lab.sleep(WINDOW);
        Figures.print(
                about
                        + ": the agent %.1f%% of a core, kube-proxy %.1f%% (target: a quarter of that); %d false alarms in %d changes (target: 0)",
                (Figures.cpuSeconds(NODE, Lab.AGENT) - agent) * 100 / WINDOW.toSeconds(),
                (Figures.cpuSeconds(NODE, Lab.KUBE_PROXY) - proxy) * 100 / WINDOW.toSeconds(),
                new Watch(NODE).since(start).size(),
                changes.get() - made);
    }
}
