package dev.flushpoint.api.flush;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.DurationBetween;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.FlushKind;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The flush's own fields, which the experiment and its NodeRuns share. */
public interface FlushSettings {
    @Required
    @JsonPropertyDescription(
            "What to remove. Service: the probed Service's dispatch rules. Rules: like 'iptables -t nat -F', 'nft flush table' or 'ipvsadm --clear'. Everything: like a firewall reload. Hooks: the jumps into kube-proxy's chains. Filter: like a bare 'iptables -F'. Only kube-proxy's own state is touched.")
    FlushKind flush();

    @DurationBetween(min = "1ms", max = "24h")
    @JsonPropertyDescription(
            "The objective: the longest outage that passes. Default: the node's sync period, plus its kube-proxy's full-sync time, plus 1s.")
    @Nullable
    String recoverWithin();

    @DurationBetween(min = "1ms", max = "24h")
    @JsonPropertyDescription(
            "How long after the flush the agent repairs the node. It must be longer than the objective. Default: twice the objective, within the chart's limit.")
    @Nullable
    String maxOutage();

    @Min(1)
    @Max(20)
    @JsonPropertyDescription("How often to repeat the fault, at varied offsets from kube-proxy's timer. Default: 1.")
    @Nullable
    Integer trials();

    @JsonPropertyDescription(
            "Let the agent's automatic repair act on this flush, and judge that against the objective. It needs the chart's watch.repair.")
    @Nullable
    Boolean testRepair();

    @Size(max = 8)
    @JsonPropertyDescription(
            "With ServiceChange, a repair that the cluster's own endpoint changes brought about is judged against the objective. Without it, such a repair in time is Inconclusive.")
    @Nullable
    List<AcceptedTrigger> acceptHealedBy();

    default boolean acceptsServiceChange() {
        return acceptHealedBy() != null && acceptHealedBy().contains(AcceptedTrigger.ServiceChange);
    }

    default boolean leavesRepairOn() {
        return Boolean.TRUE.equals(testRepair());
    }

    /** The refusal message if maxOutage, over all trials together, exceeds the chart's limit. */
    default Optional<String> overLimit(Duration maxOutage, Duration longestFault) {
        if (maxOutage.multipliedBy(trialsOrDefault()).compareTo(longestFault) <= 0) {
            return Optional.empty();
        }
        return Optional.of(
                "A maxOutage of %s%s is past the limit of %s. Lower it, or raise the chart's limits.maxFaultDuration."
                        .formatted(
                                Durations.format(maxOutage),
                                trialsOrDefault() > 1 ? " in each of " + trialsOrDefault() + " trials" : "",
                                Durations.format(longestFault)));
    }

    default int trialsOrDefault() {
        return requireNonNullElse(trials(), 1);
    }
}
