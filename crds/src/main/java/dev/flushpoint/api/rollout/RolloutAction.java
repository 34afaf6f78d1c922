package dev.flushpoint.api.rollout;

/** How pods are made to leave. */
public enum RolloutAction {
    EvictOne,
    Restart
}
