package dev.flushpoint.api.diagnosis;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.ServiceRef;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What to look at on one node. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record NodeInspectionSpec(
        @Required @JsonPropertyDescription("The node.") String node,
        @Required @JsonPropertyDescription("The Service.") ServiceRef service,

        @Size(max = MOST_PODS)
        @JsonPropertyDescription(
                "The addresses of the backend pods in that namespace. No connection is made that could reach another.")
        List<String> podAddresses,

        @Size(max = MOST_TARGETS) @JsonPropertyDescription("The pods' ports to look at.")
        List<Target> targets,

        @JsonPropertyDescription("The cluster DNS's ClusterIP.") @Nullable
        String dnsServer,

        @Required @JsonPropertyDescription("The cluster's domain.")
        String domain,

        @JsonPropertyDescription("What to send from a pod, or to trace.") @Nullable
        PacketSpec packets) {
    public static final int MOST_PODS = 4_000;
    public static final int MOST_TARGETS = 24;

    public NodeInspectionSpec {
        podAddresses = requireNonNullElse(podAddresses, List.of());
        targets = requireNonNullElse(targets, List.of());
    }

    /** One port of one pod. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record Target(
            @JsonPropertyDescription("The pod.") String pod,
            @JsonPropertyDescription("The pod's address.") String address,

            @JsonPropertyDescription("The Service's targetPort, as a number.")
            int port,

            @JsonPropertyDescription("TCP, UDP or SCTP.") String protocol,

            @JsonPropertyDescription("One of the pod's containers, if the pod runs on this node.") @Nullable
            String containerId) {}
}
