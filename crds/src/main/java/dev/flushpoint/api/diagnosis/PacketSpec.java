package dev.flushpoint.api.diagnosis;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.ServiceRef;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Size;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The part of an inspection that sends or follows packets in pods' network namespaces. */
@JsonInclude(JsonInclude.Include.NON_NULL)
@RecordBuilder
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

        @Size(max = MOST_ADDRESSES)
        @JsonPropertyDescription(
                "The backends to send to. The agent echoes test segments in those that run on its node.")
        List<NodeInspectionSpec.Target> backends,

        @JsonPropertyDescription(
                "Whether to leave out the probes from the node's own network, since the diagnosis is about one pod.")
        boolean podOnly,

        @JsonPropertyDescription("Set if the inspection is a trace, and does nothing else.") @Nullable
        TraceSpec trace,

        @JsonPropertyDescription(
                "The ports at which the node's ClusterIPs and its own NodePorts are probed. Default: all.")
        @Nullable
        List<Integer> ports,

        @Size(max = MOST_ADDRESSES)
        @JsonPropertyDescription(
                "Further addresses of the Service to probe: from the client if podOnly is set, and else from the node.")
        List<Entry> entries,

        @JsonPropertyDescription("The GET requests to send.") @Nullable
        Gets gets,

        @Max(600) @JsonPropertyDescription("How many connections to count at the address that the client uses.")
        int attempts,

        @JsonPropertyDescription(
                "Whether to probe every backend that the node's rules could pick, beside those that are listed.")
        boolean everyBackend,

        @Max(300)
        @JsonPropertyDescription("For how long to go on counting, and to watch the application's connections.")
        int seconds,

        @Size(max = 16)
        @JsonPropertyDescription("The addresses of the clients whose connections are watched. Default: any.")
        List<String> watched) {
    public static final int MOST_PEERS = 12;
    public static final int MOST_ADDRESSES = 200;

    public PacketSpec {
        entries = requireNonNullElse(entries, List.of());
        watched = requireNonNullElse(watched, List.of());
        peers = requireNonNullElse(peers, List.of());
        backends = requireNonNullElse(backends, List.of());
    }

    /** A TCP address of the Service. */
    public record Entry(
            @JsonPropertyDescription("What it is.") PodProbe.Destination to,

            @JsonPropertyDescription("The address and port.")
            String address) {}

    /** GET requests. */
    public record Gets(
            @JsonPropertyDescription("The Host header.") String host,

            @Size(max = 2048) @JsonPropertyDescription("The path for the Service's own addresses.")
            String path,

            @Size(max = 2048) @JsonPropertyDescription("The path for the backends, as a route rewrites it.")
            String backendPath,

            @JsonPropertyDescription("Whether the Service's own addresses speak TLS.")
            boolean tls,

            @JsonPropertyDescription("Whether the backends do.")
            boolean backendTls,

            @Size(max = MOST_ADDRESSES) @JsonPropertyDescription("Where the client pod sends them.")
            List<Entry> fromPod,

            @Size(max = MOST_ADDRESSES) @JsonPropertyDescription("Where the node sends them.")
            List<Entry> fromNode) {
        public Gets {
            fromPod = requireNonNullElse(fromPod, List.of());
            fromNode = requireNonNullElse(fromNode, List.of());
        }
    }

    /** A pod to send from. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record Client(
            @Size(max = 317) @JsonPropertyDescription("The pod, as NAMESPACE/NAME.")
            String pod,

            @JsonPropertyDescription("One of the pod's containers, whose user and resolv.conf are used.")
            String containerId,

            @Size(max = 2) @JsonPropertyDescription("The pod's addresses.")
            List<String> addresses,

            @Size(max = 254)
            @JsonPropertyDescription("The name to look up, as this pod writes it. Absent if it uses none.")
            @Nullable
            String query,

            @JsonPropertyDescription("Whether the Service's addresses are used only if the name resolves to them.")
            boolean followsName,

            @JsonPropertyDescription(
                    "Whether every UDP port of the Service echoes. Otherwise only port 53 is expected to answer.")
            boolean udpEchoes) {}

    /** The failure to trace. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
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
            List<String> client,

            @JsonPropertyDescription("The node whose address the probe goes to, if that is not the sender's own.")
            @Nullable
            String entry,

            @JsonPropertyDescription(
                    "If set, nothing is sent. Each node follows the connections that arrive at these ports.")
            List<Integer> arrivalsAt) {
        public TraceSpec {
            policies = requireNonNullElse(policies, Policies.Selected);
            nodeAddresses = requireNonNullElse(nodeAddresses, Map.of());
            client = requireNonNullElse(client, List.of());
            arrivalsAt = requireNonNullElse(arrivalsAt, List.of());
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
