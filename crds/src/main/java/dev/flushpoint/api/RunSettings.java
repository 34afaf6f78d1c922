package dev.flushpoint.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Size;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The fields that an experiment hands to each of its NodeRuns. */
public interface RunSettings {
    /** How often an unhealthy baseline is tried before the run is refused. */
    int BASELINE_TRIES = 3;

    @JsonPropertyDescription("The Service to probe. Default: the chart's echo Service.")
    @Nullable
    ServiceRef service();

    @JsonPropertyDescription("How to probe the Service.")
    @Nullable
    ProbeSettings probes();

    @DurationBetween(min = "100ms", max = "5m")
    @JsonPropertyDescription(
            "How long to probe before the fault, to see that the Service works. Default: 3s. A flush's dry run watches endpoint changes for this long instead: by default 10s, and at most 1m.")
    @Nullable
    String baseline();

    @JsonPropertyDescription("Run the preflight and report the plan, but touch nothing.")
    @Nullable
    Boolean dryRun();

    @JsonPropertyDescription(
            "Run even if the fault could get a container restarted by its liveness or startup probe, or make the CNI's agent restart. Without it such a run is Refused. A rollout and a churn fault no node, and never need it.")
    @Nullable
    Boolean acceptRestarts();

    @Size(min = 1, max = 253)
    @JsonPropertyDescription(
            "An untouched node whose agent also probes: the ClusterIP, to show that the damage is local, and the faulted node's NodePort, as a load balancer would. It need not opt in.")
    @Nullable
    String witness();

    @Size(max = 8)
    @JsonPropertyDescription(
            "Services whose ClusterIPs the faulted node also probes. If one goes down, the agent ends the fault by itself.")
    @Nullable
    List<GuardService> abortIfDown();

    default List<GuardService> guards() {
        return requireNonNullElse(abortIfDown(), List.of());
    }

    default ProbeSettings probesOrDefault() {
        return requireNonNullElse(probes(), ProbeSettings.DEFAULTS);
    }

    default Duration baselineOrDefault() {
        return Durations.parseOr(baseline(), Duration.ofSeconds(3));
    }

    /** The time for all tries of one baseline, each with a pause and a wait for its last answers. */
    default Duration longestBaseline() {
        return baselineOrDefault()
                .plus(probesOrDefault().timeoutOrDefault())
                .plusSeconds(1)
                .multipliedBy(BASELINE_TRIES);
    }

    default boolean onlyPlans() {
        return Boolean.TRUE.equals(dryRun());
    }

    default boolean acceptsRestarts() {
        return Boolean.TRUE.equals(acceptRestarts());
    }
}
