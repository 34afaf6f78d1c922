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
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;

/** Deletes NodeInspections that were left behind because their diagnosis was deleted early. */
@ControllerConfiguration(name = "inspection")
public final class InspectionSweeper implements Reconciler<NodeInspection> {
    private static final Duration TTL = Duration.ofMinutes(5);

    private final KubernetesClient client;
    private final Clock clock;

    InspectionSweeper(KubernetesClient client, Clock clock) {
        this.client = client;
        this.clock = clock;
    }

    @Override
    public UpdateControl<NodeInspection> reconcile(NodeInspection inspection, Context<NodeInspection> context) {
        if (context.isPrimaryResourceDeleted()) {
            return UpdateControl.noUpdate();
        }
        Instant end =
                Instant.parse(inspection.getMetadata().getCreationTimestamp()).plus(TTL);
        return ReconcileRunner.run(
                client, inspection, _ -> TtlCleanup.at(client, inspection, end, clock.instant()), this::fail);
    }

    private void fail(NodeInspection inspection, ConditionUpdate error) {
        ReconcileRunner.writeStatus(client, inspection, NodeInspectionStatus.in(Phase.Completed, error.message()));
    }
}
