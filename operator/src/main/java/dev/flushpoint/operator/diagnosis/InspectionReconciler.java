package dev.flushpoint.operator.diagnosis;

import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.operator.kube.ReconcileRunner;
import dev.flushpoint.operator.kube.TtlCleanup;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import jakarta.inject.Singleton;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/** Deletes a NodeInspection that was left behind because its diagnosis was deleted early. */
@Singleton
@ControllerConfiguration(name = "inspection")
public record InspectionReconciler(KubernetesClient client, Clock clock) implements Reconciler<NodeInspection> {
    private static final Duration TTL = Duration.ofMinutes(5);

    @Override
    public UpdateControl<NodeInspection> reconcile(NodeInspection inspection, Context<NodeInspection> context) {
        if (context.isPrimaryResourceDeleted()) {
            return UpdateControl.noUpdate();
        }
        return ReconcileRunner.run(client, inspection, this::reconcile, this::fail);
    }

    private Optional<Duration> reconcile(NodeInspection inspection) {
        Instant end =
                Instant.parse(inspection.getMetadata().getCreationTimestamp()).plus(TTL);
        return TtlCleanup.at(client, inspection, end, clock.instant());
    }

    private void fail(NodeInspection inspection, ConditionUpdate error) {
        ReconcileRunner.writeStatus(client, inspection, NodeInspectionStatus.in(Phase.Completed, error.message()));
    }
}
