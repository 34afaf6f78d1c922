package dev.flushpoint.api.node;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.Prediction;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** A time in which a node's rules differed from the API, or its pods could not reach Services. */
@JsonInclude(JsonInclude.Include.NON_NULL)
@RecordBuilder
public record Incident(
        @JsonPropertyDescription(
                "RulesLost: something changed the kernel. ProxyStalled: the API changed and the kernel did not. LeftoverRules: another mode's or backend's rules are there. Unreachable: something else stopped the probes from a pod.")
        Cause cause,

        @JsonPropertyDescription("When it was first seen, by the node's clock.")
        String startedAt,

        @JsonPropertyDescription("What differed, or what stopped the probes.")
        String message,

        @JsonPropertyDescription("How many Services were affected. For Unreachable, only those that are probed count.")
        int servicesHit,

        @JsonPropertyDescription("The first 10 affected Services.")
        List<String> services,

        @JsonPropertyDescription("When kube-proxy would repair the rules by itself.") @Nullable
        Prediction prediction,

        @JsonPropertyDescription("Who changed the rules.") @Nullable
        Writer writer,

        @JsonPropertyDescription("The Flushpoint experiment that caused the incident, if any.") @Nullable
        String experiment,

        @JsonPropertyDescription("When the rules were seen to match again, or the probes to work.") @Nullable
        String endedAt,

        @JsonPropertyDescription("What ended the incident. This field can be set some seconds after endedAt.") @Nullable
        EndedBy endedBy,

        @JsonPropertyDescription(
                "For Unreachable: the code that a diagnosis gives this cause, which docs/findings.md lists.")
        @Nullable
        String code,

        @JsonPropertyDescription("For Unreachable: what to do.") @Nullable
        String remedy,

        @JsonPropertyDescription(
                "The first 10 differences from the API and a count of the rest, or the traced packet's way.")
        @JsonInclude(JsonInclude.Include.NON_EMPTY)
        List<String> details,

        @JsonPropertyDescription("Who removed or changed the rule that had stopped the probes.") @Nullable
        Writer undoneBy,

        @JsonPropertyDescription(
                "The first 10 other programs whose rules were lost too, such as the CNI, and a count of the rest. Flushpoint does not put those back.")
        @JsonInclude(JsonInclude.Include.NON_EMPTY)
        List<String> otherOwners) {

    public Incident {
        otherOwners = requireNonNullElse(otherOwners, List.of());
        details = requireNonNullElse(details, List.of());
    }

    /** The kinds of incident. Unreachable is also a reason of ServicesReachable, and the others of RulesInSync. */
    public enum Cause {
        RulesLost,
        ProxyStalled,
        LeftoverRules,
        Unreachable
    }

    /**
     * What can end an incident. Superseded: the next incident took over, and the node is still broken. Undone: the rule
     * or setting that had stopped the probes was changed. PartlyRepaired: the agent put back kube-proxy's rules, and
     * not the other owners'.
     */
    public enum EndedBy {
        KubeProxy,
        ProxyRestart,
        Repair,
        Experiment,
        Superseded,
        Unknown,
        Undone,
        PartlyRepaired
    }

    public Incident ended(String time, @Nullable EndedBy by) {
        return ended(time, by, undoneBy);
    }

    public Incident ended(String time, @Nullable EndedBy by, @Nullable Writer undoer) {
        return IncidentBuilder.builder(this)
                .endedAt(time)
                .endedBy(by)
                .undoneBy(undoer)
                .build();
    }

    /** Empty while the incident is open. */
    public Optional<Duration> length() {
        return Optional.ofNullable(endedAt).map(end -> Instant.parse(startedAt).until(Instant.parse(end)));
    }

    /** Describes the incident, its cause and the expected repair, for a condition or an Event. */
    public String describe() {
        StringJoiner text = new StringJoiner(" ").add(message);
        if (experiment != null) {
            text.add("This is the Flushpoint experiment " + experiment + ".");
        } else if (writer != null) {
            text.add(writer.describe());
        }
        advice().filter(_ -> endedAt == null).ifPresent(text::add);
        return text.toString();
    }

    /** What to do, or what to expect of kube-proxy. */
    public Optional<String> advice() {
        return Optional.ofNullable(remedy)
                .or(() -> Optional.ofNullable(prediction).map(healing -> switch (healing.heals()) {
                    case WithinSyncPeriod -> "kube-proxy will repair this within its sync period.";
                    case AtNextChange -> "kube-proxy will repair this after the next Service change.";
                    case AtFullSync ->
                        "kube-proxy can take up to %s to repair this: restart it.".formatted(healing.within());
                    case Never -> "kube-proxy will not repair this by itself: restart it.";
                    case Unknown -> "Restart kube-proxy to repair this.";
                }));
    }
}
