package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.ExperimentSpec;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.apiclient.DirectApiClient;
import dev.flushpoint.operator.OperatorConfig;
import dev.flushpoint.operator.kube.ConcurrentRequests;
import dev.flushpoint.operator.kube.MergePatches;
import dev.flushpoint.operator.kube.Nodes;
import dev.flushpoint.operator.kube.ReconcileRunner;
import dev.flushpoint.operator.kube.TtlCleanup;
import dev.flushpoint.operator.restart.NodePodReader;
import dev.flushpoint.operator.restart.NodePods;
import dev.flushpoint.results.Install;
import dev.flushpoint.results.Recommendations;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.ResourceID;
import io.javaoperatorsdk.operator.processing.event.source.informer.InformerEventSource;
import jakarta.inject.Singleton;
import java.net.HttpURLConnection;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Reconciles an experiment of any kind: reads its NodeRuns, and applies what the {@link ExperimentPlanner} returns. */
@Singleton
public record ExperimentController(
        DirectApiClient direct,
        KubernetesClient client,
        OperatorConfig config,
        FaultQueue queue,
        ExperimentEvents events,
        NodePodReader nodePods,
        Clock clock) {
    private static final Logger LOG = Logger.getLogger(ExperimentController.class);

    <S extends ExperimentSpec, N, E extends Experiment<S, N>> UpdateControl<E> reconcile(
            E experiment, ExperimentKind<S, N> kind, Context<E> context) {
        if (context.isPrimaryResourceDeleted()) {
            queue.leave(experiment.getMetadata().getUid());
            return UpdateControl.noUpdate();
        }
        var runs =
                (InformerEventSource<NodeRun, E>) context.eventSourceRetriever().getEventSourceFor(NodeRun.class);
        ResourceID id = ResourceID.fromResource(experiment);
        BooleanSupplier stopRequested = () -> context.getPrimaryCache()
                .get(id)
                .flatMap(ExperimentState::stopReason)
                .isPresent();
        return ReconcileRunner.run(
                client,
                experiment,
                copy -> new Reconciliation<>(copy, kind, runs, stopRequested).run(),
                (stored, error) -> new Reconciliation<>(stored, kind, runs, stopRequested).fail(error));
    }

    private final class Reconciliation<S extends ExperimentSpec, N> {
        private final ExperimentKind<S, N> kind;
        private final InformerEventSource<NodeRun, ?> cache;
        private final BooleanSupplier stopRequested;
        private final Instant now = clock.instant();
        private final ExperimentPlanner.Observed observed = new ExperimentPlanner.Observed();
        private final String uid;
        private Experiment<S, N> experiment;

        Reconciliation(
                Experiment<S, N> experiment,
                ExperimentKind<S, N> kind,
                InformerEventSource<NodeRun, ?> cache,
                BooleanSupplier stopRequested) {
            this.experiment = experiment;
            this.kind = kind;
            this.cache = cache;
            this.stopRequested = stopRequested;
            this.uid = experiment.getMetadata().getUid();
        }

        Optional<Duration> run() {
            observe();
            Plan<N> plan;
            do {
                plan = planner().plan(observed);
                apply(plan);
            } while (plan.replans());
            return plan.requeue();
        }

        void fail(ConditionUpdate error) {
            queue.leave(uid);
            Stream<NodeRun> own = cache.list().filter(run -> run.hasOwnerReferenceFor(experiment));
            apply(planner().planFailure(error, own.toList()));
        }

        private ExperimentPlanner<S, N> planner() {
            return new ExperimentPlanner<>(experiment, kind, config, now);
        }

        private void observe() {
            if (experiment.hasFinalizer(Names.FINALIZER)) {
                // A fault may be in place, so an abort must be seen even if the watch is down.
                experiment = ReconcileRunner.reread(client, experiment).orElse(experiment);
            }
            ExperimentStatus<N> status = experiment.getStatus();
            boolean resultIsFinal = status.phase() == Phase.Completed && status.restored();
            for (String node : status.selected()) {
                cache.get(new ResourceID(planner().runName(node))).ifPresent(this::remember);
            }
            if (!resultIsFinal) {
                // The cache may not show a run that was just created.
                fetchRuns(status.ordered().stream()
                        .filter(node -> !observed.runs.containsKey(node))
                        .toList());
            }
        }

        /** By name, since for a list the API server may read every experiment's runs from etcd. */
        private void fetchRuns(List<String> nodes) {
            List<String> names = nodes.stream().map(planner()::runName).toList();
            ConcurrentRequests.map(
                            names,
                            name -> Optional.ofNullable(client.resources(NodeRun.class)
                                    .withName(name)
                                    .get()))
                    .forEach(found -> found.ifPresent(this::remember));
        }

        private void remember(NodeRun run) {
            observed.runs.put(run.getSpec().node(), run);
        }

        private void apply(Plan<N> plan) {
            if (plan.statusLast()) {
                plan.actions().forEach(this::execute);
                store(plan.status());
            } else {
                store(plan.status());
                plan.actions().forEach(this::execute);
            }
        }

        private void execute(Plan.Action action) {
            switch (action) {
                case Plan.SelectNodes() -> observed.selection = selectNodes(experiment.getSpec());
                case Plan.CreateRuns(var entry) -> {
                    List<NodeRun> open =
                            cache.list().filter(NodeRun::labelledOpen).toList();
                    observed.queueReason = queue.admit(entry, open, planner()::draft, this::createRuns)
                            .reason();
                    giveWayToStop();
                }
                case Plan.FindRuns(var nodes) -> {
                    fetchRuns(nodes);
                    observed.searched = true;
                }
                case Plan.ReadPods(var runs) ->
                    ConcurrentRequests.map(runs, run -> Map.entry(run.getSpec().node(), readPods(run)))
                            .forEach(read -> observed.pods.put(read.getKey(), read.getValue()));
                case Plan.InjectFault() ->
                    observed.injection = ClusterFaultState.after(
                            () -> kind.clusterFault().orElseThrow().inject(experiment.getSpec(), runs()));
                case Plan.AbortRuns(var runs, var reason) ->
                    ConcurrentRequests.map(runs, run -> MergePatches.annotate(client, run, Names.ABORT, reason.name()))
                            .forEach(this::remember);
                case Plan.LeaveQueue() -> queue.leave(uid);
                case Plan.RemoveRunFinalizer(var run) ->
                    withoutFinalizer(client.getKubernetesSerialization().clone(run));
                case Plan.RemoveFinalizer() -> experiment = withoutFinalizer(experiment);
                case Plan.Delete() -> TtlCleanup.at(client, experiment, now, now);
            }
        }

        /** A verdict does not depend on the pods, so a failure here goes into the status and ends nothing. */
        private Optional<NodePods> readPods(NodeRun run) {
            try {
                return Optional.of(nodePods.podsOf(run));
            } catch (KubernetesClientException e) {
                LOG.warnf(
                        "%s: could not list its node's pods: %s",
                        run.getMetadata().getName(), ReconcileRunner.describe(e));
                return Optional.empty();
            }
        }

        private List<NodeRun> runs() {
            return List.copyOf(observed.runs.values());
        }

        private <T extends HasMetadata> T withoutFinalizer(T object) {
            object.removeFinalizer(Names.FINALIZER);
            return client.resource(object).update();
        }

        private NodeSelection selectNodes(S spec) {
            Predicate<Node> optedIn = kind.clusterFault().isPresent() ? _ -> true : Names::allowsFaults;
            return kind.clusterFault()
                    .flatMap(fault -> fault.refusal(spec))
                    .<NodeSelection>map(NodeSelection.Refused::new)
                    .orElseGet(() -> NodeSelection.of(spec.nodes(), spec.witness(), candidates(spec), uid, optedIn));
        }

        private List<Node> candidates(S spec) {
            List<String> names = spec.nodes().names();
            Stream<Node> nodes = names == null ? Nodes.all(client) : Nodes.named(client, names, spec.witness());
            return nodes.peek(_ -> giveWayToStop()).toList();
        }

        /**
         * Ends this reconcile if the experiment has been aborted or deleted since it began. Work on a thousand nodes
         * takes many seconds, and the status write after it would end in the same conflict.
         */
        private void giveWayToStop() {
            if (stopRequested.getAsBoolean()) {
                throw new KubernetesClientException(
                        "The experiment was stopped", HttpURLConnection.HTTP_CONFLICT, null);
            }
        }

        /**
         * The update that adds the finalizer is conditional, so no run is created if the experiment has changed. A
         * later abort ends the creation early.
         */
        private void createRuns(List<NodeRun> drafts) {
            direct.refresh();
            experiment.addFinalizer(Names.FINALIZER);
            experiment = client.resource(experiment).update();
            List<String> nodes =
                    drafts.stream().map(run -> run.getSpec().node()).toList();
            LOG.infof("%s: creating NodeRuns for %s", experiment.getMetadata().getName(), nodes);
            for (NodeRun draft : drafts) {
                remember(client.resource(draft).create());
                if (stopRequested.getAsBoolean()) {
                    break;
                }
            }
        }

        private void store(@Nullable ExperimentStatus<N> status) {
            ExperimentStatus<N> old = experiment.getStatus();
            if (status != null && !status.equals(old)) {
                // An experiment that ends in an operator error does not call the kind, and has no observed runs.
                boolean ends = status.phase() == Phase.Completed && old.phase() != Phase.Completed && !runs().isEmpty();
                experiment.setStatus(
                        ends ? withRecommendations(kind.conclude(experiment.getSpec(), status, runs())) : status);
                experiment = client.resource(experiment).updateStatus();
                events.announce(experiment, old);
            }
        }

        private ExperimentStatus<N> withRecommendations(ExperimentStatus<N> status) {
            Boolean repairs = status.selected().stream()
                    .findFirst()
                    .map(node ->
                            client.resources(NodeDataplane.class).withName(node).get())
                    .map(node -> node.getStatus().automaticRepair())
                    .orElse(null);
            return status.withRecommendations(
                    Recommendations.of(status, runs(), new Install(config.namespace(), repairs)));
        }
    }
}
