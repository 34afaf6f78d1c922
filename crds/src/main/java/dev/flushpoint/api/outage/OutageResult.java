package dev.flushpoint.api.outage;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Verdict;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One node's result. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record OutageResult(
        @JsonPropertyDescription("The node.") String name,

        @JsonPropertyDescription("The NodeRun that has the timeline.")
        String run,

        @JsonPropertyDescription("This node's own verdict.") @Nullable
        Verdict verdict,

        @JsonPropertyDescription("The kube-proxy that runs there.") @Nullable
        ProxyInfo proxy,

        @JsonPropertyDescription("New connections to the existing Service that failed.") @Nullable
        Long failed,

        @JsonPropertyDescription("The gap in the existing Service's traffic, such as a restart can cause.") @Nullable
        Long outageMillis,

        @JsonPropertyDescription("Whether a Service created during the outage had no rules until kube-proxy was back.")
        @Nullable
        Boolean newServiceUnreachable,

        @JsonPropertyDescription("Whether a changed Service led to its old endpoints until kube-proxy was back.")
        @Nullable
        Boolean endpointStale,

        @JsonPropertyDescription("From the injection until another kube-proxy process answered.") @Nullable
        Long restartMillis,

        @JsonPropertyDescription("From kube-proxy's return until the new and the changed Service both worked.")
        @Nullable
        Long catchUpMillis,

        @JsonPropertyDescription("For how long kube-proxy's health port gave no 200. Load balancers drop such a node.")
        @Nullable
        Long healthSilentMillis,

        @JsonPropertyDescription("Each path's probes.") @Nullable
        List<ProbeResult> probes) {}
