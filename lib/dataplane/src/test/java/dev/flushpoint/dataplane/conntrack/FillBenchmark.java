package dev.flushpoint.dataplane.conntrack;

import dev.flushpoint.dataplane.linux.MonotonicClock;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;

/** Fills and releases the table by turns with the agent's code and with the conntrack tool. e2e/bench starts it. */
final class FillBenchmark {
    private static final int ENTRIES = 200_000;
    private static final int ROUNDS = 5;

    private FillBenchmark() {}

    public static void main(String[] arguments) throws IOException {
        if (Conntrack.usage().entries() > 0
                || Conntrack.usage().limit() < ENTRIES
                || Files.readAllLines(Path.of("/proc/net/dev")).stream().anyMatch(line -> line.contains("eth"))) {
            throw new IllegalStateException(
                    "This needs an empty network namespace, and an nf_conntrack_max of at least " + ENTRIES);
        }
        String tool = arguments[0];
        Path file = Files.createTempFile("entries", ".txt");
        // conntrack 1.4.7 stores a wrong mark when -m stands before -u.
        Files.write(
                file,
                IntStream.range(0, ENTRIES)
                        .mapToObj(ConntrackFiller::tuple)
                        .map(tuple -> "-I -p udp -s %s -d %s --sport %d --dport 9 -t 120 -u SEEN_REPLY,ASSURED -m %d"
                                .formatted(
                                        tuple.source().getAddress().getHostAddress(),
                                        tuple.destination().getAddress().getHostAddress(),
                                        tuple.source().getPort(),
                                        ConntrackFiller.MARK))
                        .toList());
        Map<String, List<Long>> millis = new HashMap<>();
        BiConsumer<String, Long> note = (name, time) ->
                millis.computeIfAbsent(name, _ -> new ArrayList<>()).add(time);
        for (int round = 0; round < ROUNDS; round++) {
            try (ConntrackFiller filler = new ConntrackFiller(true);
                    Conntrack conntrack = new Conntrack()) {
                note.accept("fill", time(() -> filler.add(ENTRIES, Duration.ofMinutes(2)), ENTRIES));
                note.accept("release", time(() -> conntrack.deleteMarked(ConntrackFiller.MARK), 0));
            }
            note.accept("tool fill", time(() -> run(tool, "--load-file", file.toString()), ENTRIES));
            note.accept("tool release", time(() -> run(tool, "-D", "-m", Long.toString(ConntrackFiller.MARK)), 0));
        }
        Files.delete(file);
        System.out.printf("%d entries, median of %d rounds%n", ENTRIES, ROUNDS);
        print("fill", "conntrack --load-file", millis, 4);
        print("release", "conntrack -D -m", millis, 8);
    }

    private static void print(String step, String tool, Map<String, List<Long>> millis, int target) {
        long ours = millis.get(step).stream().sorted().toList().get(ROUNDS / 2);
        long theirs = millis.get("tool " + step).stream().sorted().toList().get(ROUNDS / 2);
        System.out.printf(
                "%-8s agent %5d ms (first round %d)   %-22s %5d ms   %.1f times as fast (target: %d)%n",
                step, ours, millis.get(step).getFirst(), tool, theirs, (double) theirs / ours, target);
    }

    /** A time counts only if the kernel then holds what it should. */
    private static long time(Runnable step, long expectedEntries) {
        long start = System.nanoTime();
        step.run();
        long millis = MonotonicClock.SYSTEM.since(start).toMillis();
        try (Conntrack conntrack = new Conntrack()) {
            if (conntrack.countMarked(ConntrackFiller.MARK) != expectedEntries) {
                throw new IllegalStateException("The table does not hold " + expectedEntries + " marked entries");
            }
        }
        return millis;
    }

    private static void run(String... command) {
        try {
            new ProcessBuilder(command)
                    .redirectErrorStream(true)
                    .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                    .start()
                    .onExit()
                    .join();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
