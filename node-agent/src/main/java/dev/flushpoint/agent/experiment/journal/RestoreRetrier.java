package dev.flushpoint.agent.experiment.journal;

import dev.flushpoint.agent.Backoff;
import dev.flushpoint.agent.experiment.RunStatusReporter;
import dev.flushpoint.agent.experiment.fault.ChangedByOthers;
import dev.flushpoint.agent.experiment.fault.Restorer;
import dev.flushpoint.agent.proxy.ApiUnreachable;
import dev.flushpoint.api.Condition.Status;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.api.run.TimelineEvent;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import java.time.Duration;
import java.util.OptionalLong;
import java.util.function.Supplier;
import org.jboss.logging.Logger;

/** Retries a restorer until it succeeds, however long that takes, and reports each failure in the run's status. */
public final class RestoreRetrier {
    private static final Logger LOG = Logger.getLogger(RestoreRetrier.class);

    /** After this long the run ends as an Error, so that people and pipelines notice. The retries continue. */
    private static final Duration ALARM = Duration.ofSeconds(30);

    private static final Backoff DELAYS = new Backoff(Duration.ofMillis(100), Duration.ofSeconds(5));

    private final Restorer restorer;
    private final Journal journal;
    private final RunStatusReporter report;
    private final MonotonicClock clock;
    private boolean verified;

    public RestoreRetrier(Restorer restorer, Journal journal, RunStatusReporter report, MonotonicClock clock) {
        this.clock = clock;
        this.restorer = restorer;
        this.journal = journal;
        this.report = report;
    }

    public void restore() {
        report.update(status -> status.phase() == Phase.Completed ? status : status.in(Phase.Restoring));
        retry(() -> {
            restorer.restore();
            return "";
        });
        setRestored(Status.Unknown, Reason.Verifying, "The fault has ended, and the node is being verified.");
    }

    public void verify() {
        if (verified) {
            return;
        }
        String seen = retry(() -> {
            String result = verifyOnce();
            journal.switchLog().forEach(line -> LOG.warnf("The dead man's switch logged: %s", line));
            journal.clear();
            return result;
        });
        verified = true;
        report.reached(TimelineEvent.Kind.Restored, ConditionType.Restored, Reason.Verified, seen);
    }

    private String verifyOnce() {
        try {
            return restorer.verify(progress -> setRestored(Status.Unknown, Reason.Verifying, progress));
        } catch (ChangedByOthers e) {
            String loss =
                    "something else changed the rules during the run: %s. The node is still broken: see its NodeDataplane, and run 'kubectl flushpoint repair'."
                            .formatted(e.getMessage());
            report.update(status -> status.with(Termination.of(
                    Termination.Kind.Aborted, Reason.Disturbed, "The measurement is void, because " + loss)));
            return "The fault has been undone, but " + loss;
        }
    }

    private String retry(Supplier<String> step) {
        OptionalLong failingSince = OptionalLong.empty();
        for (int tries = 1; ; tries++) {
            try {
                return step.get();
            } catch (ApiUnreachable e) {
                setRestored(
                        Status.Unknown,
                        Reason.ApiUnreachable,
                        "The fault has ended, but the node could not be checked: " + e.getMessage());
            } catch (RuntimeException | OutOfMemoryError e) {
                // Out of threads or native memory: a full heap ends the JVM, and the dead man's switch takes over.
                LOG.warnf("Restoring failed, and will be tried again: %s", e.toString());
                String message =
                        "The node is not known to be clean: %s. The agent keeps trying; docs/runbook.md has the manual steps."
                                .formatted(String.valueOf(e.getMessage()).replaceFirst("\\.$", ""));
                setRestored(Status.False, Reason.RestoreFailed, message);
                failingSince = OptionalLong.of(failingSince.orElse(clock.now()));
                if (clock.since(failingSince.getAsLong()).compareTo(ALARM) > 0) {
                    report.update(status -> status.with(Termination.of(
                                    Termination.Kind.Error,
                                    Reason.RestoreFailed,
                                    "Restoring the node failed for over " + Durations.format(ALARM) + "."))
                            .in(Phase.Completed));
                }
            }
            clock.sleep(DELAYS.after(tries));
        }
    }

    private void setRestored(Status status, Reason reason, String message) {
        report.set(ConditionType.Restored, status, reason, message);
    }
}
