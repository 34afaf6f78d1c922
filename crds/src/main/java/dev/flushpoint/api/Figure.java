package dev.flushpoint.api;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.List;
import java.util.LongSummaryStatistics;
import org.jspecify.annotations.Nullable;

/** The one number by which runs of a kind are compared, and how much of it is chance. More is worse. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record Figure(
        @JsonPropertyDescription("The experiment's status field that holds it. A time's name ends in Millis.")
        String name,

        @JsonPropertyDescription("What was measured. More is worse.")
        long value,

        @JsonPropertyDescription("How far two runs on an unchanged cluster can differ, by the kind's own estimate.")
        long tolerance,

        @JsonPropertyDescription(
                "Present if a timer decided the value, which could then have been anything from 0 to this.")
        @Nullable
        Long upTo) {

    /** Null if nothing was measured. */
    public static @Nullable Figure of(String name, @Nullable Long value, long tolerance) {
        return value == null ? null : new Figure(name, value, tolerance, null);
    }

    /**
     * What a comparison judges. Where a timer decided the value, the timer's period stands for it. A few short outages
     * then do not make a long one look new, and a short one does not hide a longer period.
     */
    public long level() {
        return upTo == null ? value : Math.max(value, upTo);
    }

    /**
     * The highest level that chance explains after these figures, of which there is at least one. Few runs understate
     * the spread, so they get a wider margin. With many, it is still a quarter of the highest.
     */
    public static long usualLimit(List<Figure> earlier) {
        LongSummaryStatistics levels = earlier.stream().mapToLong(Figure::level).summaryStatistics();
        long spread = levels.getMax() - levels.getMin();
        long share = levels.getMax() / Math.min(earlier.size(), 4);
        long tolerance = earlier.stream().mapToLong(Figure::tolerance).max().orElseThrow();
        return levels.getMax() + Math.max(tolerance, Math.max(spread, share));
    }

    /** An amount in this figure's unit, for a message. */
    public String format(long amount) {
        return name.endsWith("Millis") ? Durations.about(amount) : Long.toString(amount);
    }
}
