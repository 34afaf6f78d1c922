package dev.flushpoint.api.diagnosis;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What one network namespace's kernel counted during an inspection. Other traffic counts too. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record KernelAccount(
        @JsonPropertyDescription("The pod, as NAMESPACE/NAME. Absent for the node's own network.") @Nullable
        String pod,

        @JsonPropertyDescription("By name, how much each counter of drops and errors rose, if it did.")
        Map<String, Long> rose,

        @JsonPropertyDescription("The bandwidth limits on the pod's interface that held packets back.")
        List<Shaper> shapers,

        @JsonPropertyDescription("The client's connections to the Service, as the node's conntrack table showed them.")
        @Nullable
        Connections connections,

        @JsonPropertyDescription("The connections that the client pod on this node held idle.")
        List<Idle> idle) {
    public static final String LISTEN_OVERFLOWS = "TcpExtListenOverflows";
    public static final String UDP_BUFFER_ERRORS = "UdpRcvbufErrors";
    public static final String CONNTRACK_INVALID = "conntrack invalid";
    /** Resets that were sent for segments of no connection. */
    public static final String STRAY_RESETS = "resets for no connection";

    public KernelAccount {
        rose = requireNonNullElse(rose, Map.of());
        shapers = requireNonNullElse(shapers, List.of());
        idle = requireNonNullElse(idle, List.of());
    }

    public long rise(String counter) {
        return rose.getOrDefault(counter, 0L);
    }

    /** A qdisc that limits the bandwidth. */
    public record Shaper(
            @JsonPropertyDescription("Its kind and its interface.")
            String qdisc,

            @JsonPropertyDescription("How often it delayed or dropped a packet.")
            long withheld,

            @JsonPropertyDescription("What it passed on average.")
            long bitsPerSecond) {}

    /** The application's own connections. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record Connections(
            @JsonPropertyDescription("How many were seen.") int seen,

            @JsonPropertyDescription("How many of them were reset.")
            int reset,

            @JsonPropertyDescription("How many got no answer to their first SYN.")
            int unanswered,

            @JsonPropertyDescription("For how long conntrack keeps a new one that is idle, rounded up by at most 2s.")
            @Nullable
            Long timeoutSeconds,

            @JsonPropertyDescription("The sysctl or the rule that sets that time.") @Nullable
            String timeoutSetBy,

            @JsonPropertyDescription("Whether the table was too large to be read whole.")
            boolean sampled) {}

    /** One connection that was left idle, and then tested. */
    public record Idle(
            @JsonPropertyDescription("For how long.") long seconds,

            @JsonPropertyDescription("Whether the path had forgotten it.")
            boolean lost,

            @JsonPropertyDescription("Whether the server had closed it by then.")
            boolean closed) {}
}
