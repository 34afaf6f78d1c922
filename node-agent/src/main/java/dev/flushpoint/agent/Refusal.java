package dev.flushpoint.agent;

import dev.flushpoint.api.Reason;

/** A guard or the preflight says no. The message names the cause and the fix. */
public final class Refusal extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final Reason reason;

    public Refusal(Reason reason, String message) {
        super(message);
        this.reason = reason;
    }

    public Reason reason() {
        return reason;
    }
}
