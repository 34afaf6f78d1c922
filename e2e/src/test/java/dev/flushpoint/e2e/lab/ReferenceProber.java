package dev.flushpoint.e2e.lab;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.BufferedReader;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;

/**
 * A prober that shares nothing with the agent's: a blocking connect on a thread of its own for each attempt. It runs
 * on a node until its input ends, for five minutes at most, and prints every attempt.
 */
public final class ReferenceProber implements AutoCloseable {
    public static final Duration INTERVAL = Duration.ofMillis(50);

    /** Failures that are closer than this belong to one outage: a full table lets the odd connection through. */
    private static final long APART_MILLIS = 1_500;

    private final String node;
    private final String ip;
    private final Process process;
    private final BufferedReader output;

    private ReferenceProber(String node, String ip) throws IOException {
        this.node = node;
        this.ip = ip;
        this.process = Lab.startJava(node, ReferenceProber.class, ip);
        this.output = process.inputReader();
    }

    public static ReferenceProber start(String node, String ip) throws IOException {
        ReferenceProber prober = new ReferenceProber(node, ip);
        if (!"ready".equals(prober.output.readLine())) {
            throw new IOException("the independent prober could not reach " + ip);
        }
        return prober;
    }

    /**
     * The length of each outage, in milliseconds. None ends while the conntrack table is nearly full. The kernel frees
     * closed connections' entries in one go, and if no agent takes that room, traffic works until it is used up.
     */
    public List<Long> stop() throws IOException {
        close();
        List<Long> outages = new ArrayList<>();
        long first = -1;
        long back = -1;
        for (String line : output.lines().toList()) {
            long time = Long.parseLong(line.split(" ")[0]);
            if (line.endsWith("false")) {
                first = first < 0 ? time : first;
                back = -1;
            } else if (first >= 0 && back < 0) {
                back = time;
            } else if (first >= 0 && time - back > APART_MILLIS && !line.contains("full")) {
                outages.add(back - first);
                first = -1;
            }
        }
        if (first >= 0) {
            assertThat(back).as("the first success after the last failure").isPositive();
            outages.add(back - first);
        }
        return outages;
    }

    /** The longest run of failures, in milliseconds. On a network that loses packets, that is the outage. */
    public long stopAtLongestOutage() throws IOException {
        close();
        long longest = 0;
        long first = -1;
        for (String line : output.lines().toList()) {
            long time = Long.parseLong(line.split(" ")[0]);
            longest = first < 0 ? longest : Math.max(longest, time - first);
            first = line.endsWith("true") ? -1 : first < 0 ? time : first;
        }
        return longest;
    }

    @Override
    public void close() throws IOException {
        process.getOutputStream().close();
        Services.forgetUntranslated(node, ip);
    }

    public static void main(String[] arguments) throws IOException {
        InetSocketAddress target = new InetSocketAddress(InetAddress.ofLiteral(arguments[0]), 80);
        Map<Long, String> attempts = new ConcurrentSkipListMap<>();
        long nearlyFull = conntrack("max") * 99 / 100;
        System.out.println(connects(target, 5_000) ? "ready" : "failed");
        Thread input = Thread.startVirtualThread(() -> IO.readln());
        long start = System.nanoTime();
        try (ExecutorService threads = Executors.newCachedThreadPool()) {
            for (int turn = 0; input.isAlive() && turn < Duration.ofMinutes(5).dividedBy(INTERVAL); turn++) {
                LockSupport.parkNanos(start + turn * INTERVAL.toNanos() - System.nanoTime());
                String table = conntrack("count") >= nearlyFull ? "full " : "room ";
                threads.execute(() -> attempts.put(System.nanoTime() - start, table + connects(target, 500)));
            }
        }
        attempts.forEach((time, result) -> System.out.println(time / 1_000_000 + " " + result));
    }

    private static long conntrack(String setting) throws IOException {
        return Long.parseLong(Files.readAllLines(Path.of("/proc/sys/net/netfilter/nf_conntrack_" + setting))
                .getFirst());
    }

    static boolean connects(InetSocketAddress target, int timeoutMillis) {
        try (Socket socket = new Socket()) {
            socket.setSoLinger(true, 0);
            socket.connect(target, timeoutMillis);
            return true;
        } catch (IOException e) {
            return false;
        }
    }
}
