package dev.flushpoint.agent.probe;

/** How an attempt ended. */
public enum Outcome {
    SUCCESS,
    /** A proxy in the pod or on its node answered in the server's place. */
    INTERCEPTED,
    TIMEOUT,
    REFUSED,
    /** The kernel would not send it, or an ICMP error came back. Only a marked flow tells this from a refusal. */
    UNREACHABLE,
    RESET,
    WRONG_RESPONDER,
    HTTP_ERROR,
    DATA_LOST,
    LARGE_PACKET_LOST,
    /** The answer came during a pause of the agent, perhaps too late. The attempt is not counted. */
    UNOBSERVED;

    public boolean failed() {
        return this != SUCCESS && this != INTERCEPTED;
    }
}
