package dev.flushpoint.cli;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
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

/** Waits for what the operator is working on, and shows it meanwhile. After Ctrl-C it aborts, and goes on waiting for the restore. */
public final class Follower {
    private static final Duration REST = Duration.ofMillis(300);

    /** The fault that is being followed can cut this client off. */
    private static final Duration OUT_OF_REACH = Duration.ofMinutes(6);

    private static final Duration UNSEEN = Duration.ofSeconds(60);

    private final KubernetesClient client;
    private final Terminal terminal;
    private volatile boolean interrupted;
    private Instant since = Instant.now();

    public Follower(KubernetesClient client, Terminal terminal) {
        this.client = client;
        this.terminal = terminal;
    }

    /** Call it before anything is created. The hook keeps the process alive until the main thread halts it. */
    public Follower catchingInterrupts() {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            interrupted = true;
            for (Instant end = Instant.now().plus(OUT_OF_REACH); Instant.now().isBefore(end); ) {
                LockSupport.parkNanos(REST.toNanos());
            }
        }));
        return this;
    }

    public boolean interrupted() {
        return interrupted;
    }

    public Experiment<?, ?> follow(Experiment<?, ?> started) {
        Experiments experiments = new Experiments(client);
        return poll(started, experiment -> {
            if (interrupted
                    && !Boolean.TRUE.equals(experiment.getSpec().abort())
                    && experiment.getStatus().verdict() == null) {
                experiments.abort(experiment);
                terminal.note("Aborting, and waiting for the node to be restored.");
            }
            if (experiment.getStatus().observedGeneration() < 0 && (interrupted || overdue())) {
                client.resource(experiment).delete();
                throw unseen(experiment);
            }
            terminal.progress(
                    requireNonNullElse(experiment.getStatus().summary(), "Waiting for the operator."),
                    () -> LiveView.lines(experiments.runs(experiment), terminal),
                    experiment.getStatus().verdict() != null);
            return experiment.getStatus().verdict() != null;
        });
    }

    public ServiceDiagnosis follow(ServiceDiagnosis started) {
        return poll(started, diagnosis -> {
            if (interrupted) {
                throw new Problem(Exit.OTHER, "interrupted. A diagnosis changes nothing.");
            }
            if (diagnosis.getStatus().observedGeneration() < 0 && overdue()) {
                throw unseen(diagnosis);
            }
            return diagnosis.getStatus().complete();
        });
    }

    private boolean overdue() {
        return since.plus(UNSEEN).isBefore(Instant.now());
    }

    private static Problem unseen(HasMetadata object) {
        return new Problem(
                Exit.OTHER,
                "the operator did not take up %s, so nothing was run. Try 'kubectl flushpoint doctor'."
                        .formatted(Experiments.reference(object)));
    }

    private <T extends HasMetadata> T poll(T started, Predicate<T> done) {
        since = Instant.now();
        for (Instant heard = since; ; LockSupport.parkNanos(REST.toNanos())) {
            try {
                T now = client.resource(started).get();
                if (now == null
                        || !now.getMetadata()
                                .getUid()
                                .equals(started.getMetadata().getUid())) {
                    throw new Problem(
                            Exit.OTHER, Experiments.reference(started) + " was deleted before its result was read.");
                }
                if (done.test(now)) {
                    return now;
                }
                heard = Instant.now();
            } catch (KubernetesClientException e) {
                if ((e.getCode() > 0 && e.getCode() < 429)
                        || heard.plus(OUT_OF_REACH).isBefore(Instant.now())) {
                    throw e;
                }
                terminal.progress(
                        "The API server does not answer. The agent restores by its own deadline.", List::of, false);
            }
        }
    }
}
