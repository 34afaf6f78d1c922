package dev.flushpoint.api.diagnosis;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.List;

/** A new connection's path through one node's rules. A NodePort or external address is reached from outside. */
public record PacketPath(
        @JsonPropertyDescription("The node.") String node,

        @JsonPropertyDescription("The address, port and protocol that the client asks for.")
        String frontend,

        @JsonPropertyDescription(
                "The hook, and then each chain, map or virtual server. Shown only to administrators by default.")
        List<String> steps,

        @JsonPropertyDescription("The first 20 backends, and one entry for the rest.")
        List<Backend> backends,

        @JsonPropertyDescription("Whether a client is sent back to its last backend.")
        boolean affinity,

        @JsonPropertyDescription("Whose source address is replaced with the node's.")
        Masquerade masquerade) {
    /** One backend. */
    public record Backend(
            @JsonPropertyDescription("The backend's address and port.")
            String address,

            @JsonPropertyDescription("The backend's effective share of new clients, such as 33.3%.")
            String share) {}

    /** A pod that is sent to itself is masqueraded in every case. */
    public enum Masquerade {
        Nobody,
        ClientsOutsideThePodRange,
        Everyone
    }
}
