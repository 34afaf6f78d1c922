package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.run.Ending;
import dev.flushpoint.api.run.NodeRun;
import java.util.List;
import java.util.Optional;

/** A fault that the operator injects once, while all of an experiment's nodes only observe. */
public interface SharedFault<S> {
    /** Why it cannot be injected, if that is known beforehand. */
    Optional<Ending> refusal(S spec);

    /** Returns the Injected condition. */
    Condition.Claim inject(S spec, List<NodeRun> observers);
}
