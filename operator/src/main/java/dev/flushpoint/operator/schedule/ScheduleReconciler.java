package dev.flushpoint.operator.schedule;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.registry.Kinds;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.api.schedule.ExperimentSchedule;
import dev.flushpoint.api.schedule.ScheduleStatus;
import dev.flushpoint.api.schedule.ScheduleStatus.ActiveRun;
import dev.flushpoint.operator.OperatorConfig;
import dev.flushpoint.operator.kube.Events;
import dev.flushpoint.operator.kube.ReconcileRunner;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.javaoperatorsdk.operator.api.config.informer.InformerEventSourceConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import io.javaoperatorsdk.operator.processing.event.source.informer.InformerEventSource;
import io.javaoperatorsdk.operator.processing.event.source.informer.Mappers;
import jakarta.inject.Singleton;
import java.net.HttpURLConnection;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Reads a schedule and its experiments, and applies what the {@link SchedulePlanner} returns. */
@Singleton
@ControllerConfiguration(name = "schedule", generationAwareEventProcessing = false)
public record ScheduleReconciler(
        KubernetesClient client,
        OperatorConfig config,
        Events events,
        ScheduleMetrics metrics,
        TemplateNodes nodes,
        Clock clock)
        implements Reconciler<ExperimentSchedule> {
    private static final Logger LOG = Logger.getLogger(ScheduleReconciler.class);

    /** Wakes a schedule when one of its experiments changes. */
    @Override
    public List<EventSource<?, ExperimentSchedule>> prepareEventSources(
            EventSourceContext<ExperimentSchedule> context) {
        return Kinds.EXPERIMENTS.stream()
                .<EventSource<?, ExperimentSchedule>>map(kind -> scheduled(kind, context))
                .toList();
    }

    private static <E extends HasMetadata> EventSource<E, ExperimentSchedule> scheduled(
            Class<E> kind, EventSourceContext<ExperimentSchedule> context) {
        var experiments = InformerEventSourceConfiguration.from(kind, ExperimentSchedule.class)
                .withLabelSelector(Names.SCHEDULE)
                .withSecondaryToPrimaryMapper(Mappers.fromOwnerReferences(ExperimentSchedule.class, true));
        return new InformerEventSource<>(experiments.build(), context);
    }

    @Override
    public UpdateControl<ExperimentSchedule> reconcile(ExperimentSchedule cached, Context<ExperimentSchedule> context) {
        if (context.isPrimaryResourceDeleted()) {
            metrics.remove(cached.getMetadata().getName());
            return UpdateControl.noUpdate();
        }
        return ReconcileRunner.run(client, cached, copy -> run(copy, context), this::fail);
    }

    private Optional<Duration> run(ExperimentSchedule cached, Context<ExperimentSchedule> context) {
        // With a stale history, a plan would delete the newest experiment as one that the history no longer lists.
        ExperimentSchedule schedule = client.resource(cached).get();
        if (schedule == null) {
            return Optional.empty();
        }
        Termination nodeRefusal = ScheduleState.of(schedule, config.diagnoseOnly()) instanceof ScheduleState.Enabled
                ? nodes.refusal(new ExperimentTemplate(schedule).draft(clock.instant()))
                        .orElse(null)
                : null;
        String creationError = null;
        while (true) {
            var observed = new SchedulePlanner.Observed(
                    experiments(schedule, context), creationError, config.diagnoseOnly(), nodeRefusal);
            SchedulePlan plan = SchedulePlanner.plan(schedule, observed, clock.instant());
            schedule = store(schedule, plan.status());
            creationError = plan.create().map(this::create).orElse(null);
            announce(schedule, plan);
            if (plan.create().isEmpty()) {
                plan.recorded().forEach(this::markRecorded);
                plan.expired()
                        .forEach(each -> tidy(each, () -> client.resource(each).delete()));
                return Optional.of(plan.requeue());
            }
        }
    }

    private List<Experiment<?, ?>> experiments(ExperimentSchedule schedule, Context<ExperimentSchedule> context) {
        List<Experiment<?, ?>> found = new ArrayList<>();
        Kinds.EXPERIMENTS.forEach(kind -> found.addAll(context.getSecondaryResources(kind)));
        found.removeIf(each -> !each.hasOwnerReferenceFor(schedule));
        ActiveRun active = schedule.getStatus().active();
        // The cache may not show an experiment that was just created.
        if (active != null
                && found.stream().noneMatch(each -> each.getMetadata().getName().equals(active.name()))) {
            fetch(active).filter(each -> each.hasOwnerReferenceFor(schedule)).ifPresent(found::add);
        }
        return found;
    }

    private Optional<Experiment<?, ?>> fetch(ActiveRun run) {
        return Kinds.EXPERIMENTS.stream()
                .filter(kind -> kind.getSimpleName().equals(run.kind()))
                .findFirst()
                .map(kind -> client.resources(kind).withName(run.name()).get());
    }

    /** Returns the error, if there is one. The next plan finds out whether the experiment exists all the same. */
    private @Nullable String create(Experiment<?, ?> experiment) {
        try {
            client.resource(experiment).create();
            return null;
        } catch (KubernetesClientException e) {
            return ReconcileRunner.describe(e);
        }
    }

    private void announce(ExperimentSchedule schedule, SchedulePlan plan) {
        plan.events().forEach(event -> {
            LOG.infof("%s: %s", schedule.getMetadata().getName(), event.message());
            events.on(schedule, event);
        });
    }

    private void markRecorded(Experiment<?, ?> cached) {
        Experiment<?, ?> experiment = client.getKubernetesSerialization().clone(cached);
        experiment.getMetadata().getAnnotations().remove(Names.UNRECORDED);
        tidy(experiment, () -> client.resource(experiment).update());
    }

    /** An old experiment that cannot be changed must not stop the schedule. Every later plan asks again. */
    private static void tidy(Experiment<?, ?> experiment, Runnable request) {
        try {
            request.run();
        } catch (KubernetesClientException e) {
            if (e.getCode() != HttpURLConnection.HTTP_CONFLICT && e.getCode() != HttpURLConnection.HTTP_NOT_FOUND) {
                LOG.warnf(
                        "%s: could not clean it up: %s",
                        experiment.getMetadata().getName(), ReconcileRunner.describe(e));
            }
        }
    }

    private void fail(ExperimentSchedule schedule, ConditionUpdate error) {
        long generation = schedule.getMetadata().getGeneration();
        var notReady = new ConditionUpdate(ConditionType.Ready, error.status(), error.reason(), error.message());
        List<Condition> conditions = schedule.getStatus().conditions();
        for (ConditionUpdate update : List.of(notReady, error)) {
            conditions = Condition.with(conditions, update, generation, clock.instant());
        }
        store(schedule, schedule.getStatus().withConditions(conditions));
    }

    private ExperimentSchedule store(ExperimentSchedule schedule, ScheduleStatus status) {
        ExperimentSchedule stored = ReconcileRunner.writeStatus(client, schedule, status);
        metrics.update(stored.getMetadata().getName(), status);
        return stored;
    }
}
