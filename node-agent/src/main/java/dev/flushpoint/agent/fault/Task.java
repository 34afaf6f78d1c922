package dev.flushpoint.agent.fault;

import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.api.run.NodeRunStatus;
import java.time.Duration;

/** One kind of fault on this node. Making one is its preflight, which throws a Refusal and touches nothing. */
public interface Task {
    int trials();

    /** The longest that one trial's fault may stay. The lifecycle restores at this point, whatever else happens. */
    Duration hold();

    /** About how long ending the fault takes. */
    default Duration repairTime() {
        return Duration.ZERO;
    }

    /** Whether the fault itself is meant to cut off this Service, given as {@code namespace/name}. */
    boolean covers(String service);

    /** How much to add to the next trial's baseline, which would otherwise end at this moment. */
    default Duration stagger(long baselineEndNanos) {
        return Duration.ZERO;
    }

    /**
     * Waits for what others must set up. The guards are asked after it.
     *
     * @param meanwhile throws to give up
     */
    default void awaitReady(Runnable meanwhile) {}

    /** Records how to undo the next trial. It still touches nothing. */
    Injection prepare(Prober probes);

    /** The status, with this fault's plan and its finished trials. */
    NodeRunStatus report(NodeRunStatus status);
}
