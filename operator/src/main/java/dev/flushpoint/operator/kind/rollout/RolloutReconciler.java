package dev.flushpoint.operator.kind.rollout;

import dev.flushpoint.api.rollout.RolloutExperiment;
import dev.flushpoint.api.rollout.RolloutResult;
import dev.flushpoint.api.rollout.RolloutSpec;
import dev.flushpoint.operator.experiment.ExperimentController;
import dev.flushpoint.operator.experiment.ExperimentReconciler;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import jakarta.inject.Singleton;

/** Passes RolloutExperiments to the ExperimentController. */
@Singleton
@ControllerConfiguration(name = "rollout", generationAwareEventProcessing = false)
public final class RolloutReconciler extends ExperimentReconciler<RolloutSpec, RolloutResult, RolloutExperiment>
        implements Reconciler<RolloutExperiment> {
    RolloutReconciler(ExperimentController controller, KubernetesClient client) {
        super(controller, RolloutExperiment.class, new RolloutKind(client));
    }
}
