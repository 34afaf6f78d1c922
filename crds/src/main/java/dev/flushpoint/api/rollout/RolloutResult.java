package dev.flushpoint.api.rollout;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Verdict;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One observing node's result. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record RolloutResult(
        @JsonPropertyDescription("The node.") String name,

        @JsonPropertyDescription("The NodeRun that has each pod's times.")
        String run,

        @JsonPropertyDescription("This node's own verdict.") @Nullable
        Verdict verdict,

        @JsonPropertyDescription("The kube-proxy that runs there.") @Nullable
        ProxyInfo proxy,

        @JsonPropertyDescription("From an EndpointSlice change to the rule's removal, for the slowest pod.") @Nullable
        Long propagationMillis,

        @JsonPropertyDescription("Requests on new connections that failed.") @Nullable
        Long failed,

        @JsonPropertyDescription(
                "Requests on kept-alive connections that failed. They are sent only with probes.httpPath.")
        @Nullable
        Long failedKeptAlive,

        @JsonPropertyDescription("Each path's probes.") @Nullable
        List<ProbeResult> probes,

        @JsonPropertyDescription("For a UDP port, the longest that established flows stayed on a pod that left.")
        @Nullable
        UdpStay udp) {}
