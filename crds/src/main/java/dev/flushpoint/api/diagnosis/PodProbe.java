package dev.flushpoint.api.diagnosis;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import org.jspecify.annotations.Nullable;

/** The result of probing one address. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record PodProbe(
        @JsonPropertyDescription("What the address is.") Destination to,

        @JsonPropertyDescription("The address and port.") String address,
        @JsonPropertyDescription("TCP or UDP.") String protocol,
        @JsonPropertyDescription("What came back.") Result result,

        @JsonPropertyDescription("The address and port that NAT sent the packet to, if that was seen.") @Nullable
        String backend,

        @JsonPropertyDescription("The socket's error, if there was one.") @Nullable
        String error,

        @JsonPropertyDescription("The length of the full-size packet, if one was sent.") @Nullable
        Integer fullSize,

        @JsonPropertyDescription("Whether the test segments were tried in both directions. Absent if none was sent.")
        @Nullable
        Boolean bothWays,

        @JsonPropertyDescription("How many connections were counted.") @JsonInclude(JsonInclude.Include.NON_DEFAULT)
        int sent,

        @JsonPropertyDescription("How many of them failed.") @JsonInclude(JsonInclude.Include.NON_DEFAULT)
        int failed) {

    /** What an address is, in the order in which failures are traced. */
    public enum Destination {
        ClusterIP,
        Backend,
        NodePort,
        LoadBalancer,
        HealthCheck,
        DNS
    }

    /** How a probe ended. */
    public enum Result {
        Answered,
        /** A proxy in the pod or on its node answered in the server's place. */
        Intercepted,
        /** It was not sent, because it could reach something that is not a pod of the Service's namespace. */
        Withheld,
        Refused,
        TimedOut,
        /** The kernel would not send it, or an ICMP error came back. */
        Unreachable,
        /** Something that is not one of the Service's backends answered. */
        WrongBackend,
        /** The connection opened, and a small segment did not get through. */
        DataLost,
        /** A small segment got through, and a full-size one did not. */
        LargePacketLost;

        public boolean failed() {
            return compareTo(Refused) >= 0;
        }

        /** Whether the failure came after the handshake. */
        public boolean afterHandshake() {
            return this == DataLost || this == LargePacketLost;
        }
    }

    /** A probe of which only the result is known. */
    public static PodProbe of(Destination to, String address, String protocol, Result result) {
        return new PodProbe(to, address, protocol, result, null, null, null, null, 0, 0);
    }

    public PodProbe withBackend(String seen) {
        return new PodProbe(to, address, protocol, result, seen, error, fullSize, bothWays, sent, failed);
    }

    public PodProbe counted(int tried, int lost) {
        return new PodProbe(to, address, protocol, result, backend, error, fullSize, bothWays, tried, lost);
    }

    /** Whether some of its connections failed, and others worked. */
    public boolean intermittent() {
        return failed > 0 && failed < sent;
    }

    /** Where the packet was last known to be going. */
    public String finalAddress() {
        return requireNonNullElse(backend, address);
    }
}
