package dev.flushpoint.operator.kind.churn;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.churn.ChurnResult;
import dev.flushpoint.api.churn.ChurnServices;
import dev.flushpoint.api.churn.ChurnSpec;
import dev.flushpoint.api.churn.ServiceChurnExperiment;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.operator.OperatorConfig;
import dev.flushpoint.operator.experiment.ExperimentKind;
import dev.flushpoint.operator.kube.MergePatches;
import dev.flushpoint.operator.kube.ReconcileRunner;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import jakarta.inject.Singleton;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * Makes an experiment's scratch Services, changes their endpoints, and removes them. The changes live only in this
 * process: a new leader does not resume them, and finds the Services by their label.
 */
@Singleton
final class ChurnDriver implements ExperimentKind.ClusterFault<ChurnSpec> {
    private static final Logger LOG = Logger.getLogger(ChurnDriver.class);

    /** One reconcile creates no more Services than this, so that an abort need not wait for the rest. */
    private static final int BATCH = 100;

    private final KubernetesClient client;
    private final OperatorConfig config;

    /** One experiment churns at a time, or two together could pass the chart's limits. */
    private final AtomicReference<@Nullable Churn> current = new AtomicReference<>();

    private static final class Churn {
        private final String uid;
        private final AtomicInteger created = new AtomicInteger();
        private volatile boolean stopped;

        Churn(String uid) {
            this.uid = uid;
        }
    }

    ChurnDriver(KubernetesClient client, OperatorConfig config) {
        this.client = client;
        this.config = config;
    }

    private ScratchObjects objects(String uid) {
        return new ScratchObjects(client, config.namespace(), new ChurnServices(uid));
    }

    /** The churn of this experiment. Empty while another experiment churns. */
    private Optional<Churn> claim(String uid) {
        current.compareAndSet(null, new Churn(uid));
        return Optional.ofNullable(current.get()).filter(churn -> churn.uid.equals(uid));
    }

    /** Brings the scratch Services and the changes in line with the experiment's progress. */
    void follow(ServiceChurnExperiment experiment, Collection<NodeRun> runs) {
        String uid = experiment.getMetadata().getUid();
        ExperimentStatus<ChurnResult> status = experiment.getStatus();
        if (experiment.getSpec().onlyPlans() || status.ordered().isEmpty()) {
            return;
        }
        if (status.phase() == Phase.Completed) {
            cleanUp(uid);
        } else if (runs.stream().anyMatch(ChurnDriver::endedEarly)) {
            stop(uid);
        } else if (status.condition(ConditionType.Injected).isEmpty()
                && awaitServices(runs, status.selected().size())) {
            claim(uid)
                    .ifPresentOrElse(
                            churn -> createSome(experiment, churn, runs),
                            () -> refuse(
                                    runs,
                                    Reason.OverLimit,
                                    "Another ServiceChurnExperiment is running, and only one may at a time. Run this one when it has ended."));
        }
    }

    private static boolean endedEarly(NodeRun run) {
        Termination ending = run.getStatus().ending();
        return run.requestedEnding().isPresent() || (ending != null && ending.kind() != Termination.Kind.Measured);
    }

    /** Each agent's preflight checks the stop switch, so nothing is created before all have passed theirs. */
    private static boolean awaitServices(Collection<NodeRun> runs, int nodes) {
        return count(runs, ConditionType.Accepted) == nodes && count(runs, ConditionType.SteadyState) < nodes;
    }

    private static long count(Collection<NodeRun> runs, ConditionType reached) {
        return runs.stream()
                .filter(run -> Condition.holds(run.getStatus().conditions(), reached))
                .count();
    }

    private void createSome(ServiceChurnExperiment experiment, Churn churn, Collection<NodeRun> runs) {
        int end = Math.min(churn.created.get() + BATCH, experiment.getSpec().servicesOrDefault());
        try {
            for (; churn.created.get() < end; churn.created.incrementAndGet()) {
                objects(churn.uid).create(experiment, churn.created.get());
            }
        } catch (KubernetesClientException e) {
            // A full range of ClusterIPs is a server error, and must end the run at once like any denial.
            if (e.getStatus() == null) {
                throw e;
            }
            refuse(
                    runs,
                    Reason.ScratchServiceDenied,
                    "The operator could not create a scratch Service: %s. Allow it in Flushpoint's namespace, or lower spec.services."
                            .formatted(ReconcileRunner.describe(e)));
        }
    }

    private void refuse(Collection<NodeRun> runs, Reason reason, String message) {
        runs.forEach(run -> MergePatches.annotate(
                client, MergePatches.annotate(client, run, Names.DENIED, message), Names.ABORT, reason.name()));
    }

    @Override
    public ConditionUpdate inject(ChurnSpec spec, List<NodeRun> observers) {
        String uid = ChurnServices.of(observers.getFirst()).orElseThrow().experimentUid();
        Churn churn = claim(uid).orElseThrow(() -> new IllegalStateException("another churn has begun"));
        Thread.ofPlatform().name("churn").daemon().start(() -> change(churn, spec));
        String message = "Changing the endpoints of %d scratch Services %d times a second for %s."
                .formatted(spec.servicesOrDefault(), spec.rate(), Durations.format(spec.length()));
        return new ConditionUpdate(ConditionType.Injected, Condition.Status.True, Reason.FaultInjected, message);
    }

    /** A slow API server lowers the number of changes. It never makes them last longer. */
    private void change(Churn churn, ChurnSpec spec) {
        long start = System.nanoTime();
        try {
            for (int change = 0; change < spec.plannedChanges(); change++) {
                LockSupport.parkNanos(start + TimeUnit.SECONDS.toNanos(change) / spec.rate() - System.nanoTime());
                if (churn.stopped || System.nanoTime() - start > spec.length().toNanos()) {
                    return;
                }
                objects(churn.uid).change(change, spec.servicesOrDefault());
            }
        } catch (KubernetesClientException e) {
            LOG.warnf("The churn ended early: %s", ReconcileRunner.describe(e));
        }
    }

    private void stop(String uid) {
        Optional.ofNullable(current.get())
                .filter(churn -> churn.uid.equals(uid))
                .ifPresent(churn -> churn.stopped = true);
    }

    void cleanUp(String uid) {
        stop(uid);
        current.updateAndGet(churn -> churn != null && churn.uid.equals(uid) ? null : churn);
        objects(uid).deleteAll();
    }
}
