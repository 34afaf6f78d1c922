package dev.flushpoint.agent.probe;

import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProbeSettings;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.Frontend;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * The agent's probes against outages that this program makes and times, by closing the one backend's socket. e2e/bench
 * gives it a network namespace in which a real rule leads from the Service's address to that backend.
 */
public final class PrecisionBenchmark {
    private static final InetSocketAddress SERVICE = Frontend.backend("198.19.0.1:80");
    private static final InetSocketAddress BACKEND = Frontend.backend("198.18.0.1:8080");
    private static final int OUTAGES = 20;

    private static ServerSocket backend;

    private PrecisionBenchmark() {}

    public static void main(String[] arguments) throws IOException {
        open();
        if (arguments[0].equals("quiet")) {
            quiet();
        } else {
            outages();
        }
    }

    private static void open() throws IOException {
        ServerSocket socket = new ServerSocket(BACKEND.getPort(), 4096, BACKEND.getAddress());
        backend = socket;
        Thread.ofPlatform().daemon().start(() -> {
            while (!socket.isClosed()) {
                try (Socket client = socket.accept()) {
                    client.getInputStream().read();
                } catch (IOException resetOrClosed) {
                    // Probes end with a reset.
                }
            }
        });
    }

    private static Prober prober(String interval, Duration lifetime) {
        return new Prober(
                List.of(new ProbePath(
                        ProbeResult.From.Host,
                        ProbeResult.To.ClusterIP,
                        ProbeResult.Flow.NewTCP,
                        IpFamily.IPv4,
                        () -> SERVICE)),
                new ProbeSettings(interval, null, null),
                null,
                lifetime);
    }

    private static void quiet() {
        Prober prober = prober("20ms", Duration.ofMinutes(11));
        MonotonicClock.SYSTEM.sleep(Duration.ofMinutes(10));
        prober.close();
        prober.check();
        ProbeResult result = prober.results().getFirst();
        System.out.printf(
                "False failures in 10 minutes: %d of %d attempts (target: 0)%n", result.failures(), result.sent());
    }

    private static void outages() throws IOException {
        Map<String, List<Double>> errors = new LinkedHashMap<>();
        for (int i = 0; i < OUTAGES; i++) {
            Prober usual = prober("20ms", Duration.ofSeconds(10));
            Prober fine = prober("1ms", Duration.ofSeconds(10));
            Process curl = new ProcessBuilder(
                            "bash",
                            "-c",
                            "for _ in {1..10}; do curl --silent --max-time 0.05 --output /dev/null http://198.19.0.1; echo $?; read -rt 0.95; (($? > 128)) || break; done")
                    .start();
            MonotonicClock.SYSTEM.sleep(Duration.ofMillis(500 + 47L * i));
            backend.close();
            long start = System.nanoTime();
            MonotonicClock.SYSTEM.sleep(Duration.ofMillis(Math.round(50 * Math.pow(60, i / (OUTAGES - 1.0)))));
            open();
            double real = MonotonicClock.SYSTEM.since(start).toNanos() / 1e6;
            MonotonicClock.SYSTEM.sleep(Duration.ofMillis(300));
            usual.close();
            fine.close();
            curl.getOutputStream().close();
            Map.of(
                            "20ms",
                            usual.outageMillis(),
                            "1ms",
                            fine.outageMillis(),
                            "curl",
                            1_000
                                    * curl.inputReader()
                                            .lines()
                                            .filter("7"::equals)
                                            .count())
                    .forEach((name, millis) ->
                            errors.computeIfAbsent(name, _ -> new ArrayList<>()).add(Math.abs(millis - real)));
        }
        Function<String, String> spread = name -> "worst %.1f ms, median %.1f ms"
                .formatted(
                        Collections.max(errors.get(name)),
                        errors.get(name).stream().sorted().toList().get(OUTAGES / 2));
        System.out.printf(
                "Error of 20 outages at a 20ms interval: %s (target: 22 ms)%n  at a 1ms interval: %s (target: 5 ms)%n  by curl once a second: %s%n",
                spread.apply("20ms"), spread.apply("1ms"), spread.apply("curl"));
    }
}
