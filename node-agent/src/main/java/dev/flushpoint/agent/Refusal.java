package dev.flushpoint.agent;

import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.Termination;
import java.util.Optional;

/** Thrown when a safety or preflight check fails. The message names the cause and the fix. */
public final class Refusal extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final Enum<?> reason;

    /** @param reason usually a {@link Reason}; a kind may have reasons of its own */
    public Refusal(Enum<?> reason, String message) {
        super(message);
        this.reason = reason;
    }

    public Enum<?> reason() {
        return reason;
    }

    /** Throws if the spec's validation found that the spec exceeds a limit of the chart. */
    public static void ifOverLimit(Optional<String> why) {
        if (why.isPresent()) {
            throw new Refusal(Reason.OverLimit, why.get());
        }
    }

    public Termination termination() {
        return new Termination(Termination.Kind.Refused, reason.name(), String.valueOf(getMessage()));
    }
}
