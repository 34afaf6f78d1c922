package dev.flushpoint.e2e.bench;

import dev.flushpoint.e2e.lab.Lab;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.function.LongSupplier;
import java.util.stream.Gatherers;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** What the benchmarks measure with. They assert only that a measurement is valid, and never that it is good. */
final class Figures {
    private static final double TICKS_A_SECOND = 100;

    private Figures() {}

    /** e2e/bench picks these lines out of Maven's. */
    static void print(String form, Object... values) {
        System.out.println("FIGURE " + form.formatted(values));
    }

    static long median(Collection<Long> values) {
        return values.stream().sorted().toList().get(values.size() / 2);
    }

    static long median(int rounds, LongSupplier measure) {
        return median(LongStream.generate(measure).limit(rounds).boxed().toList());
    }

    static String medianAndWorst(int rounds, LongSupplier measure) {
        return medianAndWorst(LongStream.generate(measure).limit(rounds).boxed().toList());
    }

    static String medianAndWorst(List<Long> millis) {
        return "%d ms, at worst %d".formatted(median(millis), Collections.max(millis));
    }

    static long millis(Runnable step) {
        long start = System.nanoTime();
        step.run();
        return (System.nanoTime() - start) / 1_000_000;
    }

    static long residentMebibytes(String node, String process) {
        return Long.parseLong(Lab.on(node, "ps", "-o", "rss=", Lab.pid(node, process))
                        .ok()
                        .strip())
                / 1024;
    }

    /** With that of the tools that it has run. */
    static double cpuSeconds(String node, String process) {
        String[] stat = Lab.on(node, "cat", "/proc/" + Lab.pid(node, process) + "/stat")
                .ok()
                .split(" ");
        return IntStream.rangeClosed(13, 16)
                        .mapToLong(field -> Long.parseLong(stat[field]))
                        .sum()
                / TICKS_A_SECOND;
    }

    /** The sum of the samples whose name and labels match. */
    static double metric(String page, String series) {
        return page.lines()
                .filter(line -> line.matches(series + " \\S+"))
                .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' ') + 1)))
                .sum();
    }

    /** Makes that many objects, several at a time. */
    static void times(int count, IntConsumer make) {
        IntStream.range(0, count)
                .boxed()
                .gather(Gatherers.mapConcurrent(8, i -> {
                    make.accept(i);
                    return i;
                }))
                .forEach(_ -> {});
    }
}
