package dev.flushpoint.e2e.lab;

import java.io.BufferedReader;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;

/**
 * A prober that shares nothing with the agent's: a blocking connect on a thread of its own for each attempt. It runs
 * on a node until its input ends, for a minute at most, and prints the outage in milliseconds.
 */
public final class OutageClock {
    public static final Duration INTERVAL = Duration.ofMillis(50);

    private final Process process;
    private final BufferedReader output;

    private OutageClock(Process process) {
        this.process = process;
        this.output = process.inputReader();
    }

    public static OutageClock start(String node, String ip) throws IOException {
        OutageClock clock = new OutageClock(Lab.startJava(node, OutageClock.class, ip));
        if (!"ready".equals(clock.output.readLine())) {
            throw new IOException("the independent prober could not reach " + ip);
        }
        return clock;
    }

    public long stop() throws IOException {
        process.getOutputStream().close();
        return Long.parseLong(output.readLine());
    }

    public static void main(String[] arguments) throws IOException {
        InetSocketAddress target = new InetSocketAddress(InetAddress.ofLiteral(arguments[0]), 80);
        NavigableMap<Long, Boolean> attempts = Collections.synchronizedNavigableMap(new TreeMap<>());
        System.out.println(connects(target, 5_000) ? "ready" : "failed");
        Thread input = Thread.startVirtualThread(() -> IO.readln());
        long start = System.nanoTime();
        try (ExecutorService threads = Executors.newCachedThreadPool()) {
            for (int turn = 0; input.isAlive() && turn < Duration.ofMinutes(1).dividedBy(INTERVAL); turn++) {
                LockSupport.parkNanos(start + turn * INTERVAL.toNanos() - System.nanoTime());
                threads.execute(() -> attempts.put(System.nanoTime(), connects(target, 500)));
            }
        }
        List<Long> failures =
                attempts.keySet().stream().filter(time -> !attempts.get(time)).toList();
        System.out.println(
                failures.isEmpty() ? 0 : (attempts.higherKey(failures.getLast()) - failures.getFirst()) / 1_000_000);
    }

    private static boolean connects(InetSocketAddress target, int timeoutMillis) {
        try (Socket socket = new Socket()) {
            socket.connect(target, timeoutMillis);
            return true;
        } catch (IOException e) {
            return false;
        }
    }
}
