package dev.flushpoint.cli.command;

import static dev.flushpoint.cli.base.OperatorLease.AWAY_AFTER;

import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.cli.base.Diagnoses;
import dev.flushpoint.cli.base.Experiments;
import dev.flushpoint.cli.base.OperatorLease;
import dev.flushpoint.cli.view.AttemptsReport;
import dev.flushpoint.cli.view.LiveView;
import dev.flushpoint.cli.view.Terminal;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;

/** Waits for an experiment or a diagnosis, and shows its progress. Ctrl-C aborts, and waits for the restore. */
public final class ProgressWatcher {
    private static final Duration POLL_INTERVAL = Duration.ofMillis(300);

    /** How long to retry the API server. The fault itself can cut this client off. */
    private static final Duration UNREACHABLE_TIMEOUT = Duration.ofMinutes(6);

    /** How long the operator may be down, or ignore a new object, before the plugin gives up. */
    private static final Duration OPERATOR_TIMEOUT = Duration.ofSeconds(60);

    /** How long an experiment that was aborted at the timeout gets to restore its node. */
    private static final Duration RESTORE_TIME = Duration.ofSeconds(15);

    private static final Duration QUIET_TIME = Duration.ofSeconds(5);

    private final KubernetesClient client;
    private final Terminal terminal;
    private final Duration timeout;
    private final OperatorLease operator;
    private volatile boolean interrupted;
    private Instant since = Instant.now();

    /** @param timeout for each object that is followed; zero means no limit */
    public ProgressWatcher(KubernetesClient client, Terminal terminal, Duration timeout) {
        this.client = client;
        this.terminal = terminal;
        this.timeout = timeout;
        operator = new OperatorLease(client);
    }

    /** Call this before creating anything. The hook keeps the process alive until the main thread halts it. */
    public ProgressWatcher catchingInterrupts() {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            interrupted = true;
            for (Instant end = Instant.now().plus(UNREACHABLE_TIMEOUT);
                    Instant.now().isBefore(end); ) {
                LockSupport.parkNanos(POLL_INTERVAL.toNanos());
            }
        }));
        return this;
    }

    public boolean interrupted() {
        return interrupted;
    }

    /** Waits for the verdict. Giving up aborts the experiment, so that its fault cannot start unexpectedly later. */
    public Experiment<?, ?> follow(Experiment<?, ?> started) {
        Experiments experiments = new Experiments(client);
        return poll(started, experiment -> {
            ExperimentStatus<?> status = experiment.getStatus();
            boolean done = status.verdict() != null;
            boolean abandoned = operator.unchangedFor(OPERATOR_TIMEOUT);
            boolean stop = interrupted || timedOut(Duration.ZERO) || abandoned;
            if (status.observedGeneration() < 0 && (stop || waited(OPERATOR_TIMEOUT))) {
                client.resource(experiment).delete();
                throw unseen(experiment);
            }
            if (stop && !done && !Boolean.TRUE.equals(experiment.getSpec().abort())) {
                experiments.abort(experiment);
                terminal.note((timedOut(Duration.ZERO) ? "The --timeout has passed. " : "")
                        + "Aborting, and waiting for the node to be restored.");
            }
            if (!done && (abandoned || timedOut(RESTORE_TIME))) {
                String cause = abandoned || operator.unchangedFor(AWAY_AFTER)
                        ? "The operator is not running."
                        : "It has not ended.";
                throw CliException.other(
                        ("gave up waiting for %s, and set its spec.abort. %s Its last status: %s An agent ends its fault by its own deadline."
                                        + " Try 'kubectl flushpoint doctor'; if the operator is gone for good, 'kubectl flushpoint abort --force %1$s'.")
                                .formatted(Experiments.reference(experiment), cause, status.summary()));
            }
            String summary = operator.unchangedFor(AWAY_AFTER)
                    ? "Waiting for the operator, which is not running."
                    : LiveView.summary(status);
            terminal.progress(summary, () -> LiveView.lines(experiments.runsIfReadable(experiment), terminal), done);
            return done;
        });
    }

    public ServiceDiagnosis follow(ServiceDiagnosis started) {
        ServiceDiagnosis ended = poll(started, diagnosis -> {
            DiagnosisStatus status = diagnosis.getStatus();
            if (interrupted) {
                throw CliException.other("interrupted. A diagnosis changes nothing.");
            }
            if (status.complete()) {
                terminal.progress("", List::of, true);
                return true;
            }
            if (status.observedGeneration() < 0 && (waited(OPERATOR_TIMEOUT) || timedOut(Duration.ZERO))) {
                throw unseen(diagnosis);
            }
            String awaited = status.observedGeneration() < 0 || operator.unchangedFor(AWAY_AFTER)
                    ? "the operator"
                    : status.nodes().isEmpty()
                            ? "the namespace's earlier diagnoses"
                            : "the operator, and the agents on " + String.join(", ", status.nodes());
            if (timedOut(Duration.ZERO) || operator.unchangedFor(OPERATOR_TIMEOUT)) {
                throw CliException.other(
                        "gave up waiting for %s, so nothing is known. Try 'kubectl flushpoint doctor', or 'diagnose --standalone'."
                                .formatted(awaited));
            }
            if (status.attempts() != null) {
                terminal.progress(AttemptsReport.sofar(status.attempts()), List::of, false);
            } else if (waited(QUIET_TIME)) {
                terminal.progress("Waiting for %s.".formatted(awaited), List::of, false);
            }
            return false;
        });
        return Diagnoses.withDetail(client, ended);
    }

    private boolean timedOut(Duration extra) {
        return timeout.isPositive() && waited(timeout.plus(extra));
    }

    private boolean waited(Duration time) {
        return since.plus(time).isBefore(Instant.now());
    }

    private static CliException unseen(HasMetadata object) {
        return CliException.other(
                "the operator did not take up %s, so nothing was run. Try 'kubectl flushpoint doctor'%s."
                        .formatted(
                                Experiments.reference(object),
                                object instanceof ServiceDiagnosis ? ", or 'diagnose --standalone'" : ""));
    }

    private <T extends HasMetadata> T poll(T started, Predicate<T> done) {
        String uid = started.getMetadata().getUid();
        since = Instant.now();
        for (Instant lastAnswer = since; ; LockSupport.parkNanos(POLL_INTERVAL.toNanos())) {
            try {
                T now = client.resource(started).get();
                if (now == null || !uid.equals(now.getMetadata().getUid())) {
                    throw CliException.other(
                            Experiments.reference(started) + " was deleted before its result was read.");
                }
                if (done.test(now)) {
                    return now;
                }
                lastAnswer = Instant.now();
            } catch (KubernetesClientException e) {
                if ((e.getCode() > 0 && e.getCode() < 429)
                        || lastAnswer.plus(UNREACHABLE_TIMEOUT).isBefore(Instant.now())
                        || timedOut(Duration.ZERO)) {
                    throw e;
                }
                terminal.progress(
                        "The API server does not answer. The agent restores by its own deadline.", List::of, false);
            }
        }
    }
}
