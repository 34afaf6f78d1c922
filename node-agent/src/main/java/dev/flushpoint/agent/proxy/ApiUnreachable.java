package dev.flushpoint.agent.proxy;

/** The API server could not be asked. */
public final class ApiUnreachable extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public ApiUnreachable(String action, Exception cause) {
        super("could not " + action + ": " + cause.getMessage(), cause);
    }
}
