package dev.flushpoint.api.run;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The agent's side of the check that a fault restarts nothing. The agent knows the fault and may not read pods, so it
 * asks the operator for a {@link RestartLimit}. Application teams can list NodeRuns, so neither names a pod.
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record RestartCheck(
        @JsonPropertyDescription("Which of kubelet's probes the fault can fail, and for how long.")
        Exposure exposure,

        @JsonPropertyDescription("How often the agent has asked the operator how long the node's pods can bear that.")
        int request,

        @JsonPropertyDescription("After a refusal, the longest duration that is safe. 0 if none is.") @Nullable
        Long safeMillis,

        @JsonPropertyDescription("The longest that a trial did last, with the time to restore.") @Nullable
        Long blockedMillis,

        @JsonInclude(JsonInclude.Include.NON_EMPTY)
        @JsonPropertyDescription("The CNI's agents that restarted during the run.")
        List<String> restartedAgents) {

    public RestartCheck {
        restartedAgents = requireNonNullElse(restartedAgents, List.of());
    }

    public static RestartCheck of(Exposure exposure) {
        return new RestartCheck(exposure, 0, null, null, List.of());
    }

    public RestartCheck askingAgain() {
        return new RestartCheck(exposure, request + 1, safeMillis, blockedMillis, restartedAgents);
    }

    public RestartCheck refused(Duration safe) {
        return new RestartCheck(exposure, request, safe.toMillis(), blockedMillis, restartedAgents);
    }

    public RestartCheck afterTrial(Duration blocked) {
        long longest = Math.max(blocked.toMillis(), requireNonNullElse(blockedMillis, 0L));
        return new RestartCheck(exposure, request, safeMillis, longest, restartedAgents);
    }

    public RestartCheck withRestarted(List<String> agents) {
        return new RestartCheck(exposure, request, safeMillis, blockedMillis, agents);
    }
}
