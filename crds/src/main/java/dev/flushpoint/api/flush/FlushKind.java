package dev.flushpoint.api.flush;
import io.fabric8.kubernetes.api.model.Service;

/** What a RuleFlushExperiment removes. */
public enum FlushKind {
    Service,
    Rules,
    Everything,
    Hooks,
    Filter
}
