package dev.flushpoint.api.diagnosis;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The result of a diagnosis. docs/threat-model.md says what it leaves to the DiagnosisDetail. */
@JsonInclude(JsonInclude.Include.NON_NULL)
@RecordBuilder
public record DiagnosisStatus(
        @JsonPropertyDescription("The generation that this status describes; -1 until the operator has seen it.")
        long observedGeneration,

        @JsonPropertyDescription("The summary without the first Error, which the findings have.") @Nullable
        String headline,

        @JsonPropertyDescription("The result, in a few sentences.") @Nullable
        String summary,

        @JsonPropertyDescription(
                "Complete turns true at the end. Ready is then True if the path was seen to work, False if a hop is broken, and Unknown if it could not be checked. Stalled is true unless Ready is.")
        List<Condition> conditions,

        @JsonPropertyDescription("The first hop with a finding of severity Error.") @Nullable
        Hop firstBrokenHop,

        @JsonPropertyDescription("Faults in the order of the hops, and then risks.")
        List<Found> findings,

        @JsonPropertyDescription(
                "What each hop's check looked at. A hop that is neither here, nor in notChecked or a finding, is not on this request's way.")
        List<Checked> checked,

        @JsonPropertyDescription("What could not be checked, and why.")
        List<Skipped> notChecked,

        @JsonPropertyDescription("The codes of findings that the annotation " + Names.SILENCE + " left out.")
        List<String> silenced,

        @JsonPropertyDescription("The nodes that were asked.")
        List<String> nodes,

        @JsonPropertyDescription("A packet's path through the real rules, on one node of each mode.")
        List<PacketPath> paths,

        @JsonPropertyDescription("The pods and nodes that probes were sent from.")
        List<View> views,

        @JsonPropertyDescription(
                "The way of a failed connection's packet in each pod and on each node, and where it ended.")
        List<Trace> traces,

        @JsonPropertyDescription("The requests that were sent, and how they ended.")
        List<Requests> requests,

        @JsonPropertyDescription("By a backend's address in views and requests, its pod and node.")
        Map<String, String> pods,

        @JsonPropertyDescription("The connections that were counted at the address that the client uses, or so far.")
        @Nullable
        Attempts attempts) {

    public DiagnosisStatus {
        checked = requireNonNullElse(checked, List.of());
        pods = requireNonNullElse(pods, Map.of());
        requests = requireNonNullElse(requests, List.of());
        views = requireNonNullElse(views, List.of());
        traces = requireNonNullElse(traces, List.of());
        conditions = requireNonNullElse(conditions, List.of());
        findings = requireNonNullElse(findings, List.of());
        notChecked = requireNonNullElse(notChecked, List.of());
        silenced = requireNonNullElse(silenced, List.of());
        nodes = requireNonNullElse(nodes, List.of());
        paths = requireNonNullElse(paths, List.of());
    }

    public static DiagnosisStatus pending(long generation, List<Condition> conditions, List<String> nodes) {
        return DiagnosisStatusBuilder.builder()
                .observedGeneration(generation)
                .conditions(conditions)
                .nodes(nodes)
                .build();
    }

    public static DiagnosisStatus pending(
            long generation, Reason reason, String message, List<String> nodes, Instant now) {
        List<Condition> conditions = Stream.of(ConditionType.Complete, ConditionType.Ready)
                .map(type -> new ConditionUpdate(type, Condition.Status.False, reason, message)
                        .after(List.of(), generation, now))
                .toList();
        return pending(generation, conditions, nodes);
    }

    public DiagnosisStatus withConditions(List<Condition> replaced) {
        return DiagnosisStatusBuilder.builder(this).conditions(replaced).build();
    }

    public boolean complete() {
        return Condition.holds(conditions, ConditionType.Complete);
    }

    /** One finding of a diagnosis: a fault or a risk, with its evidence and its remedy. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record Found(
            @JsonPropertyDescription("A stable name, which docs/findings.md lists.")
            String code,

            @JsonPropertyDescription("Error, Warning or Info.")
            Severity severity,

            @JsonPropertyDescription("The hop that the finding is about. A risk has none.") @Nullable
            Hop hop,

            @JsonPropertyDescription("What is wrong.") String message,
            @JsonPropertyDescription("What was seen.") String evidence,
            @JsonPropertyDescription("What to do.") String remedy) {}

    /** A place that probes were sent from. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record View(
            @JsonPropertyDescription("The node.") String node,

            @JsonPropertyDescription("The pod, as NAMESPACE/NAME. Absent for the node's own network.") @Nullable
            String pod,

            @JsonPropertyDescription("One result for each address.")
            List<PodProbe> probes) {}

    /** The extent of one hop's check. */
    public record Checked(
            @JsonPropertyDescription("The hop.") Hop hop,
            @JsonPropertyDescription("What was looked at.") String extent) {}

    /** A check, or a part of one, that did not run. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record Skipped(
            @JsonPropertyDescription("The hop or the risk.") String check,

            @JsonPropertyDescription("The node, if the check was for a single node.") @Nullable
            String node,

            @JsonPropertyDescription("Why the check did not run.")
            String reason) {}
}
