package dev.flushpoint.agent.probe;

/** How an attempt ended. */
enum Outcome {
    SUCCESS,
    TIMEOUT,
    REFUSED,
    RESET,
    WRONG_RESPONDER,
    HTTP_ERROR,
    /** The answer came during a pause of the agent, perhaps too late. The attempt is not counted. */
    UNOBSERVED
}
