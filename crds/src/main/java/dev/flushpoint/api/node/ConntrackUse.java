package dev.flushpoint.api.node;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.Names;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The usage of a node's conntrack table: its entries, its limit, and recent drops and evictions. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record ConntrackUse(
        @JsonPropertyDescription("The kernel's count of entries.")
        long entries,

        @JsonPropertyDescription("nf_conntrack_max.") long limit,

        @JsonPropertyDescription(
                "Entries in percent of the limit. Updated after a change of 5 points; the metrics are exact.")
        int usePercent,

        @JsonPropertyDescription("Packets dropped in the last minute because the table was full.")
        long dropsPerMinute,

        @JsonPropertyDescription("Entries evicted to make room in the last minute.")
        long evictionsPerMinute,

        @JsonPropertyDescription("What filled the table when its use last turned high, or when the annotation "
                + Names.CENSUS + " last changed.")
        @Nullable
        Census census,

        @JsonPropertyDescription(
                "The first 20 UDP entries that do not lead to a current backend of their Service, and a count of the rest.")
        @JsonInclude(JsonInclude.Include.NON_EMPTY)
        List<String> staleUdpEntries,

        @JsonPropertyDescription("The highest use on each of the last seven days, without experiments.")
        @JsonInclude(JsonInclude.Include.NON_EMPTY)
        List<Day> week) {
    /** A 256-byte slab object and its extensions. It is the kernel's memory, and no pod is charged for it. */
    public static final long BYTES_PER_ENTRY = 400;

    /** One day's highest use. */
    public record Day(
            @JsonPropertyDescription("When the peak was.") String peakAt,

            @JsonPropertyDescription("The most entries, to within 2% of the limit.")
            long peakEntries,

            @JsonPropertyDescription("The fastest growth in entries a second, to within half.")
            long growthPerSecond) {}

    public ConntrackUse {
        week = requireNonNullElse(week, List.of());
        staleUdpEntries = requireNonNullElse(staleUdpEntries, List.of());
    }
}
