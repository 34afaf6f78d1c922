package dev.flushpoint.operator.kind.outage;

import dev.flushpoint.api.outage.OutageResult;
import dev.flushpoint.api.outage.OutageSpec;
import dev.flushpoint.api.outage.ProxyOutageExperiment;
import dev.flushpoint.operator.experiment.ExperimentController;
import dev.flushpoint.operator.experiment.ExperimentReconciler;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import jakarta.inject.Singleton;

/** Passes ProxyOutageExperiments to the ExperimentController. */
@Singleton
@ControllerConfiguration(name = "outage", generationAwareEventProcessing = false)
public final class OutageReconciler extends ExperimentReconciler<OutageSpec, OutageResult, ProxyOutageExperiment>
        implements Reconciler<ProxyOutageExperiment> {
    OutageReconciler(ExperimentController controller) {
        super(controller, ProxyOutageExperiment.class, new OutageKind());
    }
}
