package dev.flushpoint.cli.history;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Figure;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.schedule.HistoryEntry;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/**
 * One side of a comparison: a single run, or a schedule's runs on one kube-proxy.
 *
 * @param runs newest first, and never empty
 */
public record RunGroup(String name, List<HistoryEntry> runs) {

    /** From the smallest to the largest. */
    public List<Figure> figures() {
        return runs.stream()
                .flatMap(run -> Stream.ofNullable(run.figure()))
                .sorted(Comparator.comparingLong(Figure::value))
                .toList();
    }

    public long count(Verdict verdict) {
        return runs.stream().filter(run -> run.verdict() == verdict).count();
    }

    public Optional<Long> median() {
        return medianOf(Figure::value);
    }

    /** The median of what the runs could have measured with other timing. This is what a comparison judges. */
    public Optional<Long> level() {
        return medianOf(Figure::level);
    }

    private Optional<Long> medianOf(ToLongFunction<Figure> value) {
        return figures().isEmpty()
                ? Optional.empty()
                : Optional.of(Durations.median(figures().stream().mapToLong(value)));
    }

    /** The highest level that chance explains, as for a schedule's Regressed condition. */
    public Optional<Long> ceiling() {
        return Optional.of(figures()).filter(figures -> !figures.isEmpty()).map(Figure::usualLimit);
    }
}
