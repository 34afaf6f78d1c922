package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.Termination;
import java.util.List;
import java.util.Optional;

/** A fault that the operator injects once for the whole cluster, while the experiment's nodes only observe. */
public interface ClusterFault<S> {
    /** Why the fault cannot be injected, if a dry run can show that. */
    Optional<Termination> refusal(S spec);

    /** Returns the Injected condition. */
    ConditionUpdate inject(S spec, List<NodeRun> observers);
}
