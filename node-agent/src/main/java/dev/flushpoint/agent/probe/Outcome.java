package dev.flushpoint.agent.probe;

/** How an attempt ended. */
enum Outcome {
    SUCCESS,
    TIMEOUT,
    REFUSED,
    RESET,
    WRONG_RESPONDER,
    HTTP_ERROR,
    /** It was answered at some time during a pause of the agent, perhaps too late. It counts as not made. */
    UNOBSERVED
}
