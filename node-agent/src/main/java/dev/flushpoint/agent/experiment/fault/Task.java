package dev.flushpoint.agent.experiment.fault;

import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.api.run.NodeRunStatus;
import java.time.Duration;
import java.util.OptionalLong;

/** What one NodeRun does on this node, once it has passed its preflight. It consists of one or more trials. */
public interface Task {
    /** The number of trials to plan the run's duration for. */
    default int trials() {
        return 1;
    }

    /** @param number counted from 0 */
    default boolean hasTrial(int number) {
        return number < trials();
    }

    /** The longest that one trial lasts after its baseline. A fault is ended at this point, whatever else happens. */
    Duration maxDuration();

    /** About how long ending the fault takes. */
    default Duration repairTime() {
        return Duration.ZERO;
    }

    /** Whether the fault is meant to cut off this Service, given as {@code namespace/name}. */
    default boolean covers(String service) {
        return false;
    }

    /** What the fault can do to kubelet's probes and to the CNI's agent. */
    default Impact impact() {
        return Impact.NONE;
    }

    /** Whether the report's chart shows the conntrack table's use beside the probes. */
    default boolean chartsConntrack() {
        return false;
    }

    /** Chooses when a trial's baseline ends, on the monotonic clock. Empty calls off this trial and all later ones. */
    default OptionalLong baselineEnd(int trial, long plannedEnd) {
        return OptionalLong.of(plannedEnd);
    }

    /** Waits for objects that the operator must create before the fault. {@code meanwhile} throws to cancel. */
    default void awaitReady(Runnable meanwhile) {}

    /** Sets up the next trial without changing the node. A trial that will change it is an {@link Injection}. */
    Trial prepare(Prober probes);

    /** Returns the status with this task's plan and its finished trials added. */
    NodeRunStatus report(NodeRunStatus status);
}
