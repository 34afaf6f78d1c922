package dev.flushpoint.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What happened to the pods, and to the CNI's agent, on the faulted nodes during the fault. */
public record Collateral(
        @JsonPropertyDescription("The first 50 containers and CNI agents that were restarted.")
        List<Affected> restarted,

        @JsonPropertyDescription("How many more were restarted.")
        int moreRestarted,

        @JsonPropertyDescription("The first 50 pods that turned unready, without Flushpoint's own.")
        List<Affected> unready,

        @JsonPropertyDescription("How many more turned unready.")
        int moreUnready,

        @JsonPropertyDescription(
                "How many other containers kubelet may still have been stopping when their node was read, as after an abort.")
        int unconfirmed,

        @JsonPropertyDescription("The faulted nodes whose pods were read.")
        List<String> checkedNodes,

        @JsonInclude(JsonInclude.Include.NON_EMPTY)
        @JsonPropertyDescription("The faulted nodes whose pods could not be read.")
        List<String> uncheckedNodes) {
    private static final int LISTED = 50;

    public static final Collateral NONE = new Collateral(List.of(), 0, List.of(), 0, 0, List.of(), List.of());

    /** A pod, one of its containers, or a CNI's agent. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record Affected(
            @JsonPropertyDescription("The node.") String node,

            @JsonPropertyDescription("The pod, as namespace/name.") @Nullable
            String pod,

            @JsonPropertyDescription("The container, if it was restarted.") @Nullable
            String container,

            @JsonPropertyDescription("In place of a pod, the CNI's agent whose process was restarted.") @Nullable
            String agent) {

        public String describe() {
            return requireNonNullElse(pod, agent) + (container == null ? "" : " (" + container + ")");
        }
    }

    public Collateral {
        List<Affected> allRestarted = requireNonNullElse(restarted, List.of());
        List<Affected> allUnready = requireNonNullElse(unready, List.of());
        restarted = allRestarted.stream().limit(LISTED).toList();
        moreRestarted += allRestarted.size() - restarted.size();
        unready = allUnready.stream().limit(LISTED).toList();
        moreUnready += allUnready.size() - unready.size();
        checkedNodes = requireNonNullElse(checkedNodes, List.of());
        uncheckedNodes = requireNonNullElse(uncheckedNodes, List.of());
    }

    public Collateral plus(Collateral other) {
        return new Collateral(
                concat(restarted, other.restarted),
                moreRestarted + other.moreRestarted,
                concat(unready, other.unready),
                moreUnready + other.moreUnready,
                unconfirmed + other.unconfirmed,
                concat(checkedNodes, other.checkedNodes),
                concat(uncheckedNodes, other.uncheckedNodes));
    }

    public boolean covers(String node) {
        return checkedNodes.contains(node) || uncheckedNodes.contains(node);
    }

    /** The Collateral condition, whose message also ends the summary. Empty if nothing was hit. */
    public Optional<ConditionUpdate> condition() {
        StringJoiner text = new StringJoiner(" ");
        if (!restarted.isEmpty()) {
            text.add("Restarted during the fault: %s.".formatted(names(restarted, moreRestarted)));
        }
        if (!unready.isEmpty()) {
            text.add("Turned unready during the fault: %s.".formatted(names(unready, moreUnready)));
        }
        if (unconfirmed > 0) {
            text.add(
                    "kubelet may yet restart %s because of the fault.".formatted(Text.count(unconfirmed, "container")));
        }
        if (!uncheckedNodes.isEmpty()) {
            text.add("The pods on %s could not be read, so restarts there are not known."
                    .formatted(Text.some(uncheckedNodes)));
        }
        Reason reason =
                !restarted.isEmpty() ? Reason.Restarted : !unready.isEmpty() ? Reason.TurnedUnready : Reason.NotChecked;
        Condition.Status status = reason == Reason.NotChecked ? Condition.Status.Unknown : Condition.Status.True;
        return Optional.of(new ConditionUpdate(ConditionType.Collateral, status, reason, text.toString()))
                .filter(_ -> text.length() > 0);
    }

    private static String names(List<Affected> listed, int more) {
        return Text.some(listed.stream().map(Affected::describe).toList(), listed.size() + more);
    }

    private static <T> List<T> concat(List<T> first, List<T> second) {
        return Stream.concat(first.stream(), second.stream()).toList();
    }
}
