package dev.flushpoint.api.pressure;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.TaskReport;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The pressure's part of a NodeRun's status. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record PressureReport(
        @JsonPropertyDescription("The node's nf_conntrack_max.")
        long limit,

        @JsonPropertyDescription("The fill level to reach, in entries.")
        long targetEntries,

        @JsonPropertyDescription("The entries at the preflight.")
        long startEntries,

        @JsonPropertyDescription(
                "The current headroom, the limit that kube-proxy's settings give, and the cost of a larger one.")
        String sizing,

        @JsonPropertyDescription("What else a full table would set off on this node.")
        List<String> warnings,

        @JsonPropertyDescription("The measurement.") @Nullable
        PressureTrial trial)
        implements TaskReport {
    @Override
    public List<ProbeResult> probesOf(int number) {
        return trial == null ? List.of() : trial.probes();
    }
}
