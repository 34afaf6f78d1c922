package dev.flushpoint.operator.diagnosis;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.NodeChoice;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.diagnosis.DiagnosisDetail;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.diagnosis.CheckRunner;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.run.DiagnosisRun;
import dev.flushpoint.diagnosis.run.DiagnosisSettings;
import dev.flushpoint.operator.OperatorConfig;
import dev.flushpoint.operator.kube.CachesOutlines;
import dev.flushpoint.operator.kube.Nodes;
import dev.flushpoint.operator.kube.OutlineStore;
import dev.flushpoint.operator.kube.ReconcileRunner;
import dev.flushpoint.operator.kube.TtlCleanup;
import dev.flushpoint.operator.node.DataplaneCache;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Runs each ServiceDiagnosis, and stores its status. */
@ControllerConfiguration(name = "diagnosis", generationAwareEventProcessing = false)
public final class DiagnosisReconciler implements Reconciler<ServiceDiagnosis>, CachesOutlines<ServiceDiagnosis> {
    private final DiagnosisQueue queue = new DiagnosisQueue();
    private final DiagnosisStore store;
    private final KubernetesClient client;
    private final OperatorConfig config;
    private final DataplaneCache dataplanes;
    private final Clock clock;

    DiagnosisReconciler(
            KubernetesClient client,
            OperatorConfig config,
            DataplaneCache dataplanes,
            DiagnosisStore store,
            Clock clock) {
        this.store = store;
        this.client = client;
        this.config = config;
        this.dataplanes = dataplanes;
        this.clock = clock;
    }

    @Override
    public OutlineStore<ServiceDiagnosis> store() {
        return store;
    }

    @Override
    public UpdateControl<ServiceDiagnosis> reconcile(ServiceDiagnosis outline, Context<ServiceDiagnosis> context) {
        if (context.isPrimaryResourceDeleted()) {
            release(outline);
            client.resources(DiagnosisDetail.class)
                    .withName(outline.getMetadata().getUid())
                    .delete();
            return UpdateControl.noUpdate();
        }
        return ReconcileRunner.run(client, outline, this::reconcile, this::fail);
    }

    private Optional<Duration> reconcile(ServiceDiagnosis outline) {
        DiagnosisStatus seen = outline.getStatus();
        if (seen.complete()) {
            release(outline);
            return TtlCleanup.expiry(outline.getSpec().ttlAfterFinished(), seen.conditions())
                    .flatMap(end -> TtlCleanup.at(client, outline, end, clock.instant()));
        }
        ObjectMeta metadata = outline.getMetadata();
        DiagnosisQueue.Turn turn = queue.enter(
                metadata.getNamespace(), metadata.getName(), !seen.nodes().isEmpty());
        if (turn == DiagnosisQueue.Turn.WAIT && seen.observedGeneration() >= 0) {
            return Optional.of(DiagnosisRun.POLL);
        }
        ServiceDiagnosis diagnosis = ReconcileRunner.reread(client, outline).orElse(null);
        if (diagnosis == null || diagnosis.getStatus().complete()) {
            return Optional.empty();
        }
        DiagnosisStatus next = switch (turn) {
            case RUN -> advance(diagnosis);
            case WAIT -> queued(diagnosis);
            case REFUSED -> refused(diagnosis);
        };
        ReconcileRunner.writeStatus(client, diagnosis, next);
        if (next.complete()) {
            release(diagnosis);
        }
        return next.complete() ? Optional.empty() : Optional.of(DiagnosisRun.POLL);
    }

    private DiagnosisStatus advance(ServiceDiagnosis diagnosis) {
        DiagnosisSettings settings = new DiagnosisSettings(
                config.dnsService().orElse(""),
                config.clusterDomain(),
                config.trace(),
                config.showNodeDetails(),
                false);
        DiagnosisRun.Step step = new DiagnosisRun(
                        client,
                        settings,
                        new StoredInspections(client, diagnosis.getMetadata().getUid()),
                        dataplanes.all(),
                        this::chosen,
                        clock)
                .advance(diagnosis);
        // Stored first, so that it is there for whoever sees the diagnosis complete.
        step.detailed().ifPresent(detailed -> storeDetail(diagnosis, detailed));
        return step.status();
    }

    private void storeDetail(ServiceDiagnosis diagnosis, DiagnosisStatus detailed) {
        DiagnosisDetail detail = new DiagnosisDetail();
        detail.getMetadata().setName(diagnosis.getMetadata().getUid());
        detail.getMetadata().setAnnotations(Map.of(Names.DIAGNOSIS, DiagnosisInput.qualifiedNameOf(diagnosis)));
        ReconcileRunner.writeStatus(
                client,
                client.resource(detail).createOr(_ -> client.resource(detail).get()),
                detailed);
    }

    private DiagnosisStatus queued(ServiceDiagnosis diagnosis) {
        String waiting =
                "Waiting, because a namespace runs %d diagnoses at a time.".formatted(DiagnosisQueue.MOST_RUNNING);
        return DiagnosisStatus.pending(
                diagnosis.getMetadata().getGeneration(), Reason.Queued, waiting, List.of(), clock.instant());
    }

    private DiagnosisStatus refused(ServiceDiagnosis diagnosis) {
        String why =
                "The namespace has %d diagnoses open, which is the most. Create this one again when some have ended."
                        .formatted(DiagnosisQueue.MOST_OPEN);
        return CheckRunner.notRun(
                diagnosis, Reason.TooManyDiagnoses, why, "the diagnosis was refused", clock.instant());
    }

    /** Frees a diagnosis's place, and ends the agents' work for it. */
    private void release(ServiceDiagnosis diagnosis) {
        ObjectMeta metadata = diagnosis.getMetadata();
        if (queue.leave(metadata.getNamespace(), metadata.getName())) {
            new StoredInspections(client, metadata.getUid()).delete();
        }
    }

    /** The first error ends a diagnosis, since it is quick to run again. Later errors come from its deletion. */
    private void fail(ServiceDiagnosis diagnosis, ConditionUpdate error) {
        DiagnosisStatus old = diagnosis.getStatus();
        Instant now = clock.instant();
        DiagnosisStatus status = old.complete()
                ? old.withConditions(Condition.with(old.conditions(), error, old.observedGeneration(), now))
                : CheckRunner.notRun(diagnosis, Reason.NotChecked, error.message(), "the operator failed", now);
        ReconcileRunner.writeStatus(client, diagnosis, status);
    }

    private List<String> chosen(NodeChoice choice) {
        NodeChoice.Selector selector = choice.selector();
        return selector == null
                ? requireNonNull(choice.names())
                : Nodes.all(client)
                        .filter(node -> selector.matches(node.getMetadata().getLabels()))
                        .map(DiagnosisInput::nameOf)
                        .limit(choice.countOrDefault())
                        .toList();
    }
}
