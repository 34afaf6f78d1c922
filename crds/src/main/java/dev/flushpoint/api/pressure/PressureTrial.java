package dev.flushpoint.api.pressure;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.ProbeResult;
import java.util.List;
import java.util.Optional;

/** What the agent measured. */
public record PressureTrial(
        @JsonPropertyDescription("Whether the table reached the level.")
        boolean reached,

        @JsonPropertyDescription("The kernel's highest count of entries.")
        long peakEntries,

        @JsonPropertyDescription("The baseline.") Period before,

        @JsonPropertyDescription("The hold, without the ramp.")
        Period during,

        @JsonPropertyDescription("From the release until traffic was steady.")
        Period after,

        @JsonPropertyDescription("From the release to the first success after the last failure.")
        long recoveryMillis,

        @JsonPropertyDescription("Whether every path through the Service worked at the end.")
        boolean trafficReturned,

        @JsonPropertyDescription("Each path's probes.") List<ProbeResult> probes) {
    /** Whether the held connections lost nothing. Empty if none was held. */
    public Optional<Boolean> heldSurvived() {
        return probes.stream()
                .filter(probe -> probe.flow() == ProbeResult.Flow.HeldTCP)
                .map(probe -> probe.failures() == 0)
                .reduce(Boolean::logicalAnd);
    }
}
