package dev.flushpoint.agent.experiment;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.api.run.TimelineEvent;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jboss.logging.Logger;

/** Holds one run's status, and publishes every change without waiting for the API server. */
public final class RunStatusReporter {
    private static final Logger LOG = Logger.getLogger(RunStatusReporter.class);

    private final String run;
    private final Consumer<NodeRunStatus> publish;
    private NodeRunStatus status;

    public RunStatusReporter(String run, NodeRunStatus status, Consumer<NodeRunStatus> publish) {
        this.run = run;
        this.status = status;
        this.publish = publish;
    }

    public NodeRunStatus status() {
        return status;
    }

    public void update(UnaryOperator<NodeRunStatus> change) {
        NodeRunStatus changed = change.apply(status);
        if (!changed.equals(status)) {
            status = changed;
            publish.accept(changed);
        }
    }

    public void set(ConditionType type, Condition.Status value, Reason reason, String message) {
        update(current -> current.with(new ConditionUpdate(type, value, reason, message), Instant.now()));
    }

    public void step(TimelineEvent.Kind kind, String message) {
        LOG.infof("%s: %s: %s", run, kind, message);
        update(current -> current.with(new TimelineEvent(
                kind, Instant.now().truncatedTo(ChronoUnit.MILLIS).toString(), message)));
    }

    /** Sets a condition to True, and adds the matching event to the timeline. */
    public void reached(TimelineEvent.Kind event, ConditionType type, Reason reason, String message) {
        set(type, Condition.Status.True, reason, message);
        step(event, message);
    }

    /** Records why the run ends, unless that is known already. */
    public void end(Termination termination) {
        if (status.ending() == null) {
            LOG.infof("%s: %s: %s", run, termination.kind(), termination.message());
            update(current -> current.with(termination));
        }
    }

    public boolean injected() {
        return status.condition(ConditionType.Restored).isPresent()
                && status.condition(ConditionType.Injected)
                        .filter(injected -> injected.status() == Condition.Status.False)
                        .isEmpty();
    }

    public void complete(Termination termination) {
        end(termination);
        update(current -> injected()
                ? current.in(Phase.Completed)
                : current.untouched(requireNonNull(current.ending()), Instant.now()));
    }
}
