package dev.flushpoint.results;

import dev.flushpoint.api.Durations;

/**
 * A moment or a span on a report's chart. Its times count from the injection, or from the end of the baseline on a node
 * that only observes.
 *
 * @param name what the chart's key calls it
 * @param detail follows the name on the chart, such as a pod's name; may be empty
 * @param untilMillis equal to {@code atMillis} for a moment
 * @param meaning the key's explanation, which is the same for all marks of one name
 * @param ownAxis true if its time cannot be related to the probes' times, so that it is drawn on a chart of its own
 */
public record ChartMark(
        Style style, String name, String detail, long atMillis, long untilMillis, String meaning, boolean ownAxis) {
    /** What sort of thing a mark stands for. */
    public enum Style {
        /** Something that happened. */
        Event,
        /** A configured time to compare with. Nothing need have happened then. */
        Setting,
        /** The time in which the objective applies. */
        Objective
    }

    public static ChartMark event(String name, String detail, long atMillis, String meaning) {
        return new ChartMark(Style.Event, name, detail, atMillis, atMillis, meaning, false);
    }

    public static ChartMark setting(String name, long atMillis, String meaning) {
        return new ChartMark(Style.Setting, name, Durations.about(atMillis), atMillis, atMillis, meaning, false);
    }

    public static ChartMark objective(String detail, long fromMillis, long untilMillis, String meaning) {
        return new ChartMark(Style.Objective, "Objective", detail, fromMillis, untilMillis, meaning, false);
    }

    public ChartMark lasting(long millis) {
        return new ChartMark(style, name, detail, atMillis, atMillis + millis, meaning, ownAxis);
    }

    public ChartMark later(long millis) {
        return new ChartMark(style, name, detail, atMillis + millis, untilMillis + millis, meaning, ownAxis);
    }

    public ChartMark onOwnAxis() {
        return new ChartMark(style, name, detail, atMillis, untilMillis, meaning, true);
    }

    public String label() {
        return detail.isEmpty() ? name : name + " (" + detail + ")";
    }
}
