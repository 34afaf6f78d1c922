package dev.flushpoint.api.diagnosis;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.node.ConntrackUse;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What one agent saw. A part that is absent was not looked at. */
@JsonInclude(JsonInclude.Include.NON_NULL)
@RecordBuilder
public record NodeInspectionStatus(
        @JsonPropertyDescription("Pending until the agent begins.")
        Phase phase,

        @JsonPropertyDescription("Why the inspection failed.") @Nullable
        String failure,

        @JsonPropertyDescription("The conntrack table. Drops are those during the inspection.") @Nullable
        ConntrackUse conntrack,

        @JsonPropertyDescription("kube-proxy, and its rules for the Service.") @Nullable
        Proxy proxy,

        @JsonPropertyDescription("What this node's pods among the targets listen on.")
        List<Listening> listening,

        @JsonPropertyDescription("One or more TCP connections to each address.")
        List<Attempt> attempts,

        @JsonPropertyDescription("The lookup of the Service's name.") @Nullable
        Lookup lookup,

        @JsonPropertyDescription("The addresses of this node's backends at which the agent echoes test segments.")
        List<String> echoing,

        @JsonPropertyDescription("The probes from a pod.") @Nullable
        PodView view,

        @JsonPropertyDescription("The first UDP conntrack entries that do not lead to a current backend.")
        List<StaleFlow> staleFlows,

        @JsonPropertyDescription("This node's part of a trace.") @Nullable
        TraceReport trace,

        @JsonPropertyDescription("The probes of the spec's entries from the node's own network.")
        List<PodProbe> entries,

        @JsonPropertyDescription("The GET requests.") List<Requests> requests,

        @JsonPropertyDescription("The counted connections and DNS queries, or those so far.")
        List<Attempts> counts,

        @JsonPropertyDescription("What the kernel counted on the node, in the client pod and in the backends.")
        List<KernelAccount> kernel) {
    public static final int MOST_STALE_FLOWS = 20;

    public NodeInspectionStatus {
        phase = requireNonNullElse(phase, Phase.Pending);
        entries = requireNonNullElse(entries, List.of());
        counts = requireNonNullElse(counts, List.of());
        kernel = requireNonNullElse(kernel, List.of());
        requests = requireNonNullElse(requests, List.of());
        listening = requireNonNullElse(listening, List.of());
        attempts = requireNonNullElse(attempts, List.of());
        echoing = requireNonNullElse(echoing, List.of());
        staleFlows = requireNonNullElse(staleFlows, List.of());
    }

    public static NodeInspectionStatus in(Phase phase, @Nullable String failure) {
        return NodeInspectionStatusBuilder.builder()
                .phase(phase)
                .failure(failure)
                .build();
    }

    public static NodeInspectionStatus traced(TraceReport report) {
        return NodeInspectionStatusBuilder.builder()
                .phase(Phase.Completed)
                .trace(report)
                .build();
    }

    public NodeInspectionStatus withEchoing(List<String> addresses) {
        return NodeInspectionStatusBuilder.builder(this).echoing(addresses).build();
    }

    /** A UDP conntrack entry that keeps a client from the Service's backends. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record StaleFlow(
            @JsonPropertyDescription("The client's address and port.")
            String client,

            @JsonPropertyDescription("The Service's address and port.")
            String frontend,

            @JsonPropertyDescription("Where the entry leads. Absent if it does not translate the address.") @Nullable
            String backend) {}

    /** kube-proxy on the node. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record Proxy(
            @JsonPropertyDescription("The kube-proxy that was found. Absent if none answered.") @Nullable
            ProxyInfo info,

            @JsonPropertyDescription("What is wrong with kube-proxy, if anything.") @Nullable
            String trouble,

            @JsonPropertyDescription("The mean duration of kube-proxy's full syncs.")
            long fullSyncMillis,

            @JsonPropertyDescription("A known bug in how this kube-proxy version repairs flushed rules.") @Nullable
            String healingBug,

            @JsonPropertyDescription("How the kernel differs from the API for this Service.")
            List<String> differences,

            @JsonPropertyDescription("The Service's paths.") List<PacketPath> paths,

            @JsonPropertyDescription(
                    "Whether a rule on the Service's way is not understood, so that it was not compared.")
            @JsonInclude(JsonInclude.Include.NON_DEFAULT)
            boolean unknownRule,

            @JsonPropertyDescription("Why the Service's NodePorts are not open on this node, if they are not.")
            @Nullable
            String noNodePorts) {

        public boolean differs() {
            return !differences.isEmpty();
        }
    }

    /** One pod's sockets of one protocol. */
    public record Listening(
            @JsonPropertyDescription("The target.") NodeInspectionSpec.Target target,

            @JsonPropertyDescription("The local addresses at which the pod listens on the target port.")
            List<String> addresses,

            @JsonPropertyDescription("The other ports that the pod listens on.")
            List<Integer> otherPorts,

            @JsonPropertyDescription(
                    "The connections that wait in the accept queue, if it did not shrink for a second.")
            int unaccepted,

            @JsonPropertyDescription("Whether a signal has stopped the container's first process.")
            boolean stopped) {}

    /** The best outcome at one address. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record Attempt(
            @JsonPropertyDescription("Backend, ClusterIP or NodePort.")
            ProbeResult.To to,

            @JsonPropertyDescription("The address and port.")
            String address,

            @JsonPropertyDescription("The pod, for a Backend.") @Nullable
            String pod,

            @JsonPropertyDescription("What came back.") Outcome outcome) {

        /** In the form of a pod's probe. */
        public PodProbe asProbe() {
            PodProbe.Result result =
                    outcome == Outcome.Connected ? PodProbe.Result.Answered : PodProbe.Result.valueOf(outcome.name());
            return PodProbe.of(PodProbe.Destination.valueOf(to.name()), address, "TCP", result);
        }
    }

    /** Withheld: the address leads to something that is not a pod of this namespace. */
    public enum Outcome {
        Connected,
        Refused,
        TimedOut,
        Withheld
    }

    /** A DNS lookup. */
    public record Lookup(
            @JsonPropertyDescription("What the server said.")
            Reply reply,

            @JsonPropertyDescription("The first records.") List<String> records) {}

    /** A DNS lookup's result. */
    public enum Reply {
        Found,
        NotFound,
        NoAnswer,
        /** An error from the server, such as SERVFAIL. */
        Failed,
        /** Even the kubernetes Service's name was not found. */
        WrongDomain,
        /** The name exists, and has no address. */
        NoAddress,
        /** The answer did not fit into a UDP packet, and none came over TCP. */
        Truncated
    }
}
