package dev.flushpoint.agent.probe;

/** How an attempt ended. */
enum Outcome {
    SUCCESS,
    TIMEOUT,
    REFUSED,
    RESET,
    WRONG_RESPONDER,
    HTTP_ERROR
}
