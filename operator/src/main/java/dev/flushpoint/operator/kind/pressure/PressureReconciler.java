package dev.flushpoint.operator.kind.pressure;

import dev.flushpoint.api.pressure.ConntrackPressure;
import dev.flushpoint.api.pressure.PressureResult;
import dev.flushpoint.api.pressure.PressureSpec;
import dev.flushpoint.operator.experiment.ExperimentController;
import dev.flushpoint.operator.experiment.ExperimentReconciler;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import jakarta.inject.Singleton;

/** Passes ConntrackPressures to the ExperimentController. */
@Singleton
@ControllerConfiguration(name = "pressure", generationAwareEventProcessing = false)
public final class PressureReconciler extends ExperimentReconciler<PressureSpec, PressureResult, ConntrackPressure>
        implements Reconciler<ConntrackPressure> {
    PressureReconciler(ExperimentController controller, KubernetesClient client) {
        // The operator lists the pods, so that no node's agent needs the right to read them all.
        super(controller, ConntrackPressure.class, new PressureKind(node -> {
            var pods = client.pods().inAnyNamespace().withField("spec.nodeName", node);
            return pods.list().getItems();
        }));
    }
}
