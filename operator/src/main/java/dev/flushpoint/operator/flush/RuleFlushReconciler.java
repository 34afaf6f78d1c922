package dev.flushpoint.operator.flush;

import dev.flushpoint.api.flush.RuleFlushExperiment;
import dev.flushpoint.operator.experiment.Conductor;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import java.util.List;

/** Hands RuleFlushExperiments to the shared reconciler. */
@ControllerConfiguration(
        name = "ruleflush",
        generationAwareEventProcessing = false,
        triggerReconcilerOnAllEvents = true)
public final class RuleFlushReconciler implements Reconciler<RuleFlushExperiment> {
    private final Conductor conductor;

    RuleFlushReconciler(Conductor conductor) {
        this.conductor = conductor;
    }

    @Override
    public List<EventSource<?, RuleFlushExperiment>> prepareEventSources(
            EventSourceContext<RuleFlushExperiment> context) {
        return Conductor.eventSources(RuleFlushExperiment.class, context);
    }

    @Override
    public UpdateControl<RuleFlushExperiment> reconcile(
            RuleFlushExperiment experiment, Context<RuleFlushExperiment> context) {
        return conductor.reconcile(experiment, new RuleFlush(), context);
    }
}
