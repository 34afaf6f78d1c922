package dev.flushpoint.e2e.lab;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Removes rules on a node, and times the traffic's return. Both happen in one process there.
 *
 * @param commandMillis how long the command ran. The rules go shortly before its end.
 * @param downMillis from the command's start; empty if traffic was not back within the timeout
 */
public record RepairTimer(Instant start, long commandMillis, Optional<Long> downMillis) {
    public static RepairTimer run(String node, String command, Duration timeout) {
        return prepare(node, command, timeout).get();
    }

    /** What this returns makes no request to the API server. */
    public static Supplier<RepairTimer> prepare(String node, String command, Duration timeout) {
        String ip = Services.clusterIp(Lab.ECHO);
        return () -> run(node, ip, command, timeout);
    }

    private static RepairTimer run(String node, String ip, String command, Duration timeout) {
        try {
            String said = Lab.startJava(node, RepairTimer.class, ip, Long.toString(timeout.toMillis()), command)
                    .inputReader()
                    .readAllAsString()
                    .strip();
            Services.forgetUntranslated(node, ip);
            String[] words = said.split(" ");
            if (words.length != 3) {
                throw new IllegalStateException("'%s' on %s: %s".formatted(command, node, said));
            }
            return new RepairTimer(
                    Instant.parse(words[0]),
                    Long.parseLong(words[2]),
                    Optional.of(Long.parseLong(words[1])).filter(millis -> millis >= 0));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        InetSocketAddress target = new InetSocketAddress(InetAddress.ofLiteral(arguments[0]), 80);
        new ProcessBuilder("true").start().waitFor();
        if (!ReferenceProber.connects(target, 2_000)) {
            throw new IllegalStateException("no traffic beforehand");
        }
        Instant start = Instant.now();
        if (new ProcessBuilder(arguments[2].split(" ")).inheritIO().start().waitFor() != 0) {
            throw new IllegalStateException("the command failed");
        }
        long command = Duration.between(start, Instant.now()).toMillis();
        long down = -1;
        while (down < 0 && start.plusMillis(Long.parseLong(arguments[1])).isAfter(Instant.now())) {
            down = ReferenceProber.connects(target, 20)
                    ? Duration.between(start, Instant.now()).toMillis()
                    : -1;
        }
        System.out.println(start + " " + down + " " + command);
    }
}
