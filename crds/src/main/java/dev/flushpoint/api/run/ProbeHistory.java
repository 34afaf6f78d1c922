package dev.flushpoint.api.run;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One trial's probes over time, for drawing. The figures come from the probes themselves, and are finer. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record ProbeHistory(
        @JsonPropertyDescription("When the first cell begins, by the node's clock.")
        String start,

        @JsonPropertyDescription("The length of a cell.") long cellMillis,

        @JsonPropertyDescription("The history of each path.")
        List<PathHistory> lanes,

        @JsonPropertyDescription("For a pressure, the table's use in each cell.") @Nullable
        List<Integer> conntrackPercent) {
    public static final char UP = '.';
    public static final char DOWN = 'x';
    public static final char MIXED = '+';
    public static final char IDLE = '_';

    /** One path. */
    public record PathHistory(
            @JsonPropertyDescription("The path, in words.") String path,

            @JsonPropertyDescription(
                    "One character per cell: every attempt succeeded (.), failed (x), some did (+), or none was made (_).")
            String cells) {}

    /** For how long the probes were recorded. */
    public long lengthMillis() {
        return lanes.stream()
                .mapToLong(path -> path.cells().length() * cellMillis)
                .max()
                .orElse(0);
    }
}
