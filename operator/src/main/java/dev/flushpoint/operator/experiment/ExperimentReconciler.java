package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.ExperimentSpec;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.run.NodeRun;
import io.javaoperatorsdk.operator.api.config.informer.InformerEventSourceConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import io.javaoperatorsdk.operator.processing.event.source.informer.InformerEventSource;
import io.javaoperatorsdk.operator.processing.event.source.informer.Mappers;
import java.util.List;

/**
 * The base of each kind's reconciler. A subclass must implement Reconciler itself, because the framework reads the
 * resource type from that declaration.
 */
public abstract class ExperimentReconciler<S extends ExperimentSpec, N, E extends Experiment<S, N>> {
    private final ExperimentController controller;
    private final Class<E> type;
    private final ExperimentKind<S, N> kind;

    protected ExperimentReconciler(ExperimentController controller, Class<E> type, ExperimentKind<S, N> kind) {
        this.controller = controller;
        this.type = type;
        this.kind = kind;
    }

    /** Wakes an experiment when one of its NodeRuns changes. */
    public List<EventSource<?, E>> prepareEventSources(EventSourceContext<E> context) {
        // Not in pages: the API server would read every NodeRun from etcd to fill a page for a kind that has none.
        var runs = InformerEventSourceConfiguration.from(NodeRun.class, type)
                .withLabelSelector(Names.KIND + "=" + type.getSimpleName())
                .withSecondaryToPrimaryMapper(Mappers.fromOwnerReferences(type, true));
        return List.of(new InformerEventSource<>(runs.build(), context));
    }

    public UpdateControl<E> reconcile(E experiment, Context<E> context) {
        return controller.reconcile(experiment, kind, context);
    }

    /** Whether the experiment is of this kind, and its nodes take a fault and so must have opted in. */
    public boolean faultsNodesOf(Experiment<?, ?> experiment) {
        return type.isInstance(experiment) && kind.clusterFault().isEmpty();
    }
}
