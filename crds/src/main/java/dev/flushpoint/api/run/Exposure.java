package dev.flushpoint.api.run;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import org.jspecify.annotations.Nullable;

/** Which of kubelet's probes a run's fault can fail on its node, and for how long. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record Exposure(
        @JsonPropertyDescription("What the fault takes away from the node's pods.")
        Blocks blocks,

        @JsonPropertyDescription("The longest that one trial does so, with the time to restore.")
        long millis,

        @JsonPropertyDescription("How many trials there are.")
        int trials,

        @JsonPropertyDescription("The shortest time between two trials.")
        long gapMillis,

        @JsonPropertyDescription("The id of kube-proxy's container, if the fault stops it.") @Nullable
        String proxyContainer) {

    /** What a fault takes away from a node's pods. */
    public enum Blocks {
        Nothing,
        /** Every new connection, also on loopback. */
        Connections,
        /** New connections to Services that applications may use. */
        Services,
        /** kube-proxy's process. */
        Proxy,
        /** The xtables lock. */
        XtablesLock
    }
}
