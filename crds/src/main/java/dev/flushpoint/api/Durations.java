package dev.flushpoint.api;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Durations as Kubernetes writes them: {@code 500ms}, {@code 1m30s}. */
public final class Durations {
    private static final Pattern PART = Pattern.compile("\\G([0-9]+(?:\\.[0-9]+)?)(ns|us|µs|ms|s|m|h)");

    private Durations() {}

    public static Duration parse(String text) {
        Matcher part = PART.matcher(text);
        Duration total = Duration.ZERO;
        int end = 0;
        while (part.find()) {
            BigDecimal nanos = new BigDecimal(part.group(1))
                    .multiply(BigDecimal.valueOf(unit(part.group(2)).toNanos()));
            if (nanos.toBigInteger().bitLength() >= Long.SIZE) {
                throw new IllegalArgumentException("'" + text + "' is too long a duration");
            }
            total = total.plusNanos(nanos.longValue());
            end = part.end();
        }
        if (end == 0 || end < text.length()) {
            throw new IllegalArgumentException("'" + text + "' is not a duration: write it like 500ms or 1m30s");
        }
        return total;
    }

    public static Duration parseOr(@Nullable String text, Duration fallback) {
        return text == null ? fallback : parse(text);
    }

    private static Duration unit(String symbol) {
        return switch (symbol) {
            case "ns" -> Duration.ofNanos(1);
            case "ms" -> Duration.ofMillis(1);
            case "s" -> Duration.ofSeconds(1);
            case "m" -> Duration.ofMinutes(1);
            case "h" -> Duration.ofHours(1);
            default -> Duration.ofNanos(1_000);
        };
    }

    /** Exact to the millisecond, and readable by {@link #parse}. */
    public static String format(Duration duration) {
        if (duration.toMillis() < 1_000) {
            return duration.toMillis() + "ms";
        }
        BigDecimal seconds = BigDecimal.valueOf(duration.toMillis() % 60_000, 3).stripTrailingZeros();
        return (duration.toHours() > 0 ? duration.toHours() + "h" : "")
                + (duration.toMinutesPart() > 0 ? duration.toMinutesPart() + "m" : "")
                + (seconds.signum() > 0 ? seconds.toPlainString() + "s" : "");
    }

    /** The refusal message if a spec's duration exceeds the chart's limit, and otherwise empty. */
    public static Optional<String> overLimit(String field, Duration length, Duration longestFault) {
        return length.compareTo(longestFault) <= 0
                ? Optional.empty()
                : Optional.of(
                        "A %s of %s is past the limit of %s. Lower it, or raise the chart's limits.maxFaultDuration."
                                .formatted(field, format(length), format(longestFault)));
    }

    /** Formats a duration for a message. From one second up, the value is rounded to a tenth of a second. */
    public static String about(long millis) {
        return format(Duration.ofMillis(millis < 1_000 ? millis : (millis + 50) / 100 * 100));
    }

    /** 0 if there is no value. */
    public static long median(LongStream values) {
        long[] sorted = values.sorted().toArray();
        return sorted.length == 0 ? 0 : (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    }
}
