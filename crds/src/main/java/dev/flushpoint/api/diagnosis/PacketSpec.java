package dev.flushpoint.api.diagnosis;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.ServiceRef;
import io.fabric8.generator.annotation.Size;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The part of an inspection that sends or follows packets in pods' network namespaces. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record PacketSpec(
        @JsonPropertyDescription("The 24 bits that mark this round's packets.")
        int marker,

        @Size(max = MOST_PEERS)
        @JsonPropertyDescription(
                "The NodeInspections on the backends' nodes, which must have begun before packets are sent.")
        List<String> peers,

        @JsonPropertyDescription("The cluster DNS's Service.")
        ServiceRef dnsService,

        @JsonPropertyDescription("The pod on this node to send from.") @Nullable
        Client client,

        @Size(max = NodeInspectionSpec.MOST_TARGETS)
        @JsonPropertyDescription(
                "The backends to send to. The agent echoes test segments in those that run on its node.")
        List<NodeInspectionSpec.Target> backends,

        @JsonPropertyDescription(
                "Whether to leave out the probes from the node's own network, since the diagnosis is about one pod.")
        boolean podOnly,

        @JsonPropertyDescription("Set if the inspection is a trace, and does nothing else.") @Nullable
        TraceSpec trace) {

    public static final int MOST_PEERS = 8;

    public PacketSpec {
        peers = requireNonNullElse(peers, List.of());
        backends = requireNonNullElse(backends, List.of());
    }

    /** A pod to send from. */
    public record Client(
            @Size(max = 317) @JsonPropertyDescription("The pod, as NAMESPACE/NAME.")
            String pod,

            @JsonPropertyDescription("One of the pod's containers, whose user and resolv.conf are used.")
            String containerId,

            @Size(max = 2) @JsonPropertyDescription("The pod's addresses.")
            List<String> addresses,

            @JsonPropertyDescription("The Service's name as this pod would write it.")
            String query,

            @JsonPropertyDescription(
                    "Whether every UDP port of the Service echoes. Otherwise only port 53 is expected to answer.")
            boolean udpEchoes) {}

    /** The failure to trace. */
    public record TraceSpec(
            @JsonPropertyDescription("The NodeInspection that sends the packets.")
            String sender,

            @JsonPropertyDescription("The probe to repeat.") PodProbe probe,

            @JsonPropertyDescription("The namespace of the backends.")
            String backendNamespace,

            @JsonPropertyDescription("Which network policies may decide about the connection.")
            Policies policies,

            @JsonPropertyDescription("By the address of the client and of each backend, the address of its node.")
            Map<String, String> nodeAddresses,

            @JsonPropertyDescription("The client pod's addresses. Empty for a node's own network.")
            List<String> client) {
        public TraceSpec {
            policies = requireNonNullElse(policies, Policies.Selected);
            nodeAddresses = requireNonNullElse(nodeAddresses, Map.of());
            client = requireNonNullElse(client, List.of());
        }
    }

    /** What the API shows of the policies for a connection. */
    public enum Policies {
        None,
        /** The cluster has kinds of policy that are not read. */
        OtherKinds,
        /** A NetworkPolicy selects the client or a backend. */
        Selected,
        /** A NetworkPolicy denies some of the client's connections to the backends. */
        Denied
    }
}
