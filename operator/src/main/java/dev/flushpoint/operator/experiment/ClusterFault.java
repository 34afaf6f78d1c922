package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.Termination;
import java.util.List;
import java.util.Optional;

/** A fault that the operator injects once, while all of an experiment's nodes only observe. */
public interface ClusterFault<S> {
    /** Why it cannot be injected, if that is known beforehand. */
    Optional<Termination> refusal(S spec);

    /** Returns the Injected condition. */
    ConditionUpdate inject(S spec, List<NodeRun> observers);
}
