package dev.flushpoint.api.pressure;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.DurationBetween;
import dev.flushpoint.api.Durations;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Required;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The pressure's own fields, which the experiment and its NodeRuns share. */
public interface PressureSettings {
    @Min(1)
    @Max(100)
    @JsonPropertyDescription(
            "How full to make the table, in percent of nf_conntrack_max, real entries included. The level is topped up and never lowered, so 90 asks whether a tenth of the table is enough for the node's real traffic.")
    @Nullable
    Integer fillPercent();

    @Min(1)
    @Max(100_000_000)
    @JsonPropertyDescription(
            "In place of fillPercent: add this many entries, or as many as fit. The same load can then be run against another limit.")
    @Nullable
    Integer addEntries();

    /** The level to reach, in entries. */
    default long target(long entries, long limit) {
        Integer added = addEntries();
        return added == null ? limit * requireNonNull(fillPercent()) / 100 : Math.min(limit, entries + added);
    }

    @Required
    @DurationBetween(min = "1s", max = "24h")
    @JsonPropertyDescription("The hold: how long to keep the table at the fill level.")
    String duration();

    @DurationBetween(min = "0s", max = "24h")
    @JsonPropertyDescription(
            "Fill gradually over this time, to see whether alerts fire before packets drop. Default: 0s.")
    @Nullable
    String ramp();

    @JsonPropertyDescription(
            "Pinned entries are like held connections, and the kernel keeps them. Evictable ones are like a flood of one-way packets, and make way for new connections. Default: Pinned.")
    @Nullable
    EntryKind entries();

    @Min(0)
    @Max(100)
    @JsonPropertyDescription("The objective: the share of new connections that may fail during the hold. Default: 0.")
    @Nullable
    Integer maxFailedPercent();

    default Duration holdTime() {
        return Durations.parse(duration());
    }

    default Duration rampTime() {
        return Durations.parseOr(ramp(), Duration.ZERO);
    }

    default boolean pins() {
        return entries() != EntryKind.Evictable;
    }

    /** The refusal message if the ramp and the hold together exceed the chart's limit. */
    default Optional<String> overLimit(Duration longestFault) {
        return Durations.overLimit("ramp plus duration", rampTime().plus(holdTime()), longestFault);
    }
}
