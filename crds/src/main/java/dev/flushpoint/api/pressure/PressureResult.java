package dev.flushpoint.api.pressure;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Verdict;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One node's result. */
@JsonInclude(JsonInclude.Include.NON_NULL)
@RecordBuilder
public record PressureResult(
        @JsonPropertyDescription("The node.") String name,

        @JsonPropertyDescription("The NodeRun that has the timeline.")
        String run,

        @JsonPropertyDescription("This node's own verdict.") @Nullable
        Verdict verdict,

        @JsonPropertyDescription("The node's nf_conntrack_max.") @Nullable
        Long limit,

        @JsonPropertyDescription("The fill level to reach, in entries.") @Nullable
        Long targetEntries,

        @JsonPropertyDescription(
                "The current headroom, the limit that kube-proxy's settings give, and the cost of a larger one.")
        @Nullable
        String sizing,

        @JsonPropertyDescription(
                "In a dry run or a refusal, the first 50 pods that their liveness or startup probes could get restarted. The summary has their number.")
        @Nullable
        List<String> podsAtRisk,

        @JsonPropertyDescription("The kernel's highest count of entries.") @Nullable
        Long peakEntries,

        @JsonPropertyDescription("Packets that the kernel dropped during the hold.") @Nullable
        Long drops,

        @JsonPropertyDescription("Entries that the kernel evicted during the hold.") @Nullable
        Long evictions,

        @JsonPropertyDescription("New connections tried during the hold.") @Nullable
        Long attempts,

        @JsonPropertyDescription("The attempts that failed.") @Nullable
        Long failed,

        @JsonPropertyDescription("Whether the held connections lost nothing. Only the echo Service has them.") @Nullable
        Boolean heldSurvived,

        @JsonPropertyDescription("From the release to the first success after the last failure.") @Nullable
        Long recoveryMillis,

        @JsonPropertyDescription("The baseline.") @Nullable Period before,

        @JsonPropertyDescription("The hold, without the ramp.") @Nullable
        Period during,

        @JsonPropertyDescription("From the release until traffic was steady.") @Nullable
        Period after,

        @JsonPropertyDescription("Each path's probes.") @Nullable
        List<ProbeResult> probes,

        @JsonPropertyDescription("The kube-proxy that runs there.") @Nullable
        ProxyInfo proxy) {}
