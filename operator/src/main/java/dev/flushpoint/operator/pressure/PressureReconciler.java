package dev.flushpoint.operator.pressure;

import dev.flushpoint.api.pressure.ConntrackPressure;
import dev.flushpoint.operator.experiment.Conductor;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import java.util.List;

/** Hands ConntrackPressures to the shared reconciler. */
@ControllerConfiguration(name = "pressure", generationAwareEventProcessing = false)
public final class PressureReconciler implements Reconciler<ConntrackPressure> {
    private final Conductor conductor;
    private final Pressure kind;

    PressureReconciler(Conductor conductor, KubernetesClient client) {
        this.conductor = conductor;
        // The operator lists the pods, so that no node's agent needs the right to read them all.
        this.kind = new Pressure(node -> client.pods()
                .inAnyNamespace()
                .withField("spec.nodeName", node)
                .list()
                .getItems());
    }

    @Override
    public List<EventSource<?, ConntrackPressure>> prepareEventSources(EventSourceContext<ConntrackPressure> context) {
        return Conductor.eventSources(ConntrackPressure.class, context);
    }

    @Override
    public UpdateControl<ConntrackPressure> reconcile(
            ConntrackPressure experiment, Context<ConntrackPressure> context) {
        return conductor.reconcile(experiment, kind, context);
    }
}
