package dev.flushpoint.api.run;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.Reason;
import io.fabric8.generator.annotation.Required;

/** Why a NodeRun ended. */
public record Termination(
        @Required @JsonPropertyDescription("Measured means that every trial ran, whatever it showed.")
        Kind kind,

        @Required @JsonPropertyDescription("Why, in one word.")
        String reason,

        @Required @JsonPropertyDescription("A human-readable explanation.")
        String message) {

    /** The ways in which a run can end. */
    public enum Kind {
        Measured,
        Planned,
        Refused,
        Aborted,
        Error
    }

    public static Termination of(Kind kind, Reason reason, String message) {
        return new Termination(kind, reason.name(), message);
    }

    public static Termination aborted(Reason reason) {
        String message = switch (reason) {
            case Deleted -> "Stopped because it was deleted.";
            case AgentShutdown -> "Stopped because the agent was shut down.";
            case Stopped -> "Stopped by the cluster's stop switch.";
            case Uninstalled -> "Stopped because Flushpoint was uninstalled.";
            default -> "Stopped by spec.abort.";
        };
        return of(Kind.Aborted, reason, message);
    }
}
