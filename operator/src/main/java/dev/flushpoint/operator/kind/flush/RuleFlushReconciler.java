package dev.flushpoint.operator.kind.flush;

import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.flush.RuleFlushExperiment;
import dev.flushpoint.api.flush.RuleFlushSpec;
import dev.flushpoint.operator.experiment.ExperimentController;
import dev.flushpoint.operator.experiment.ExperimentReconciler;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import jakarta.inject.Singleton;

/** Passes RuleFlushExperiments to the ExperimentController. */
@Singleton
@ControllerConfiguration(name = "ruleflush", generationAwareEventProcessing = false)
public final class RuleFlushReconciler extends ExperimentReconciler<RuleFlushSpec, FlushResult, RuleFlushExperiment>
        implements Reconciler<RuleFlushExperiment> {
    RuleFlushReconciler(ExperimentController controller) {
        super(controller, RuleFlushExperiment.class, new RuleFlushKind());
    }
}
