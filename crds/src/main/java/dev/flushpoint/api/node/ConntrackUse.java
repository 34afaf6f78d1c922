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
        List<String> staleUdpEntries) {

    public ConntrackUse {
        staleUdpEntries = requireNonNullElse(staleUdpEntries, List.of());
    }
}
