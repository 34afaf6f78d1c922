package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.ExperimentSpec;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.cluster.DirectApiClient;
import dev.flushpoint.operator.OperatorConfig;
import dev.flushpoint.operator.kube.Nodes;
import dev.flushpoint.operator.kube.Reconciles;
import dev.flushpoint.operator.kube.TtlCleanup;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.ResourceID;
import io.javaoperatorsdk.operator.processing.event.source.informer.InformerEventSource;
import jakarta.inject.Singleton;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jboss.logging.Logger;

/** Moves any experiment one step on: reads the world, orders what may start, and writes the status once. */
@Singleton
public final class ExperimentController {
    private static final Logger LOG = Logger.getLogger(ExperimentController.class);

    /**
     * An unfinished experiment is read again this often. A place in the limit may have come free; and on a node whose
     * conntrack table is full, a watch that has ended cannot connect again to bring an abort.
     */
    private static final Duration POLL = Duration.ofSeconds(1);

    /** How long an experiment's reconciles may keep failing before it ends as an Error. */
    private static final Duration GIVE_UP = Duration.ofSeconds(30);

    private final DirectApiClient direct;
    private final KubernetesClient client;
    private final OperatorConfig config;
    private final FaultQueue queue;
    private final ExperimentEvents events;
    private final Clock clock;

    ExperimentController(
            DirectApiClient direct, OperatorConfig config, FaultQueue queue, ExperimentEvents events, Clock clock) {
        this.direct = direct;
        this.client = direct.client();
        this.config = config;
        this.queue = queue;
        this.events = events;
        this.clock = clock;
    }

    <S extends ExperimentSpec, N, E extends Experiment<S, N>> UpdateControl<E> reconcile(
            E experiment, ExperimentKind<S, N> kind, Context<E> context) {
        if (context.isPrimaryResourceDeleted()) {
            queue.leave(experiment.getMetadata().getUid());
            return UpdateControl.noUpdate();
        }
        InformerEventSource<NodeRun, E> runs =
                (InformerEventSource<NodeRun, E>) context.eventSourceRetriever().getEventSourceFor(NodeRun.class);
        return Reconciles.run(
                client,
                experiment,
                () -> new Pass<>(client.getKubernetesSerialization().clone(experiment), kind, runs).run(),
                (stored, error) -> new Pass<>(stored, kind, runs).fail(error));
    }

    private final class Pass<S extends ExperimentSpec, N> {
        private final ExperimentKind<S, N> kind;
        private final InformerEventSource<NodeRun, ?> cache;
        private final Instant now = clock.instant();
        private final NodeRunClient<S> orders;
        private Experiment<S, N> experiment;

        Pass(Experiment<S, N> experiment, ExperimentKind<S, N> kind, InformerEventSource<NodeRun, ?> cache) {
            this.experiment = experiment;
            this.kind = kind;
            this.cache = cache;
            this.orders = new NodeRunClient<>(
                    client,
                    experiment,
                    kind,
                    new ServiceRef(config.namespace(), Names.ECHO_SERVICE, new IntOrString("http")),
                    now);
        }

        Optional<Duration> run() {
            if (experiment.hasFinalizer(Names.FINALIZER)) {
                experiment = Optional.ofNullable(client.resource(experiment).get())
                        .filter(live -> live.getMetadata()
                                .getUid()
                                .equals(experiment.getMetadata().getUid()))
                        .orElse(experiment);
            }
            ExperimentStatus<N> old = experiment.getStatus();
            if (old.phase() == Phase.Completed) {
                ExperimentStatus<N> revised = revised(old);
                if (old.condition(ConditionType.Reconciled).isEmpty()) {
                    write(revised);
                    return wrapUp();
                }
                // The error may be this step's, so it is cleared only afterwards.
                Optional<Duration> next = wrapUp();
                write(revised);
                return next;
            }
            Progress progress = old.selected().isEmpty() ? select() : advance(old.selected());
            ExperimentStatus<N> status = compose(
                    kind.clusterFault().map(fault -> share(fault, progress)).orElse(progress));
            write(
                    status.phase() == Phase.Completed
                            ? kind.conclude(experiment.getSpec(), status, progress.runs())
                            : status);
            if (progress.queued().isEmpty()) {
                queue.leave(experiment.getMetadata().getUid());
            }
            return Optional.of(POLL);
        }

        /**
         * Shows an error in the status. Once none of its runs is at work, an experiment that is to stop or has failed for long ends
         * as an Error. Nothing here asks the kind, which may be what failed.
         */
        void fail(ConditionUpdate error) {
            queue.leave(experiment.getMetadata().getUid());
            ExperimentStatus<N> old = experiment.getStatus();
            List<NodeRun> runs = cache.list()
                    .filter(run -> run.hasOwnerReferenceFor(experiment))
                    .toList();
            boolean idle = runs.stream().allMatch(run -> run.getStatus().phase() == Phase.Completed);
            if (experiment.isMarkedForDeletion() && idle && experiment.removeFinalizer(Names.FINALIZER)) {
                client.resource(experiment).update();
                return;
            }
            // Never at the first error: the cache may not show a run yet that was made just before it.
            boolean giveUp = idle
                    && old.condition(ConditionType.Reconciled)
                            .filter(earlier -> Instant.parse(earlier.lastTransitionTime())
                                    .plus(stopReason().isPresent() ? POLL.multipliedBy(2) : GIVE_UP)
                                    .isBefore(now))
                            .isPresent();
            write(StatusAggregator.failing(experiment, error, giveUp ? Optional.of(runs) : Optional.empty(), now));
        }

        private ExperimentStatus<N> compose(Progress progress) {
            return StatusAggregator.compose(experiment, kind, progress, now);
        }

        private Progress share(ClusterFault<S> fault, Progress progress) {
            boolean stopped = stopReason().isPresent();
            ClusterFaultState cue = ClusterFaultState.of(experiment.getStatus(), progress.runs());
            if (!stopped && cue.due(progress)) {
                write(compose(ClusterFaultState.ATTEMPTED.retell(progress, false, now)));
                try {
                    cue = new ClusterFaultState(Optional.of(fault.inject(experiment.getSpec(), progress.runs())));
                } catch (RuntimeException e) {
                    cue = ClusterFaultState.failed(e);
                }
                // Stored at once, since a later step could fail and lose it.
                write(compose(cue.retell(progress, false, now)));
            }
            if (cue.calledOff()) {
                progress.runs().forEach(run -> orders.abort(run, Reason.AbortRequested));
            }
            return cue.retell(progress, stopped, now);
        }

        private Optional<Reason> stopReason() {
            return Names.abortReason(experiment)
                    .or(() -> Boolean.TRUE.equals(experiment.getSpec().abort())
                            ? Optional.of(Reason.AbortRequested)
                            : Optional.empty());
        }

        /** The pick is stored before any node is ordered, so that a new leader cannot pick others. */
        private Progress select() {
            S spec = experiment.getSpec();
            NodeSelection selection = stopReason()
                    .map(Termination::aborted)
                    .or(() -> config.diagnoseOnly()
                            ? Optional.of(
                                    Termination.of(Termination.Kind.Refused, Reason.DiagnoseOnly, Names.DIAGNOSE_ONLY))
                            : Optional.empty())
                    .or(() -> kind.overLimit(spec, Durations.parse(config.maxFaultDuration()))
                            .map(why -> Termination.of(Termination.Kind.Refused, Reason.OverLimit, why)))
                    .or(() -> kind.clusterFault().flatMap(fault -> fault.refusal(spec)))
                    .<NodeSelection>map(NodeSelection.Refused::new)
                    .orElseGet(() -> NodeSelection.of(
                            spec.nodes(),
                            spec.witness(),
                            candidates(spec),
                            experiment.getMetadata().getUid(),
                            kind.clusterFault().isPresent() ? _ -> true : Names::allowsFaults));
            return switch (selection) {
                case NodeSelection.Refused(Termination ending) ->
                    new Progress(List.of(), List.of(), List.of(orders.skipped("", ending)), Optional.empty());
                case NodeSelection.Picked(List<String> nodes) ->
                    new Progress(nodes, List.of(), List.of(), Optional.of("The nodes are picked."));
            };
        }

        private List<Node> candidates(S spec) {
            List<String> names = spec.nodes().names();
            if (names == null) {
                return Nodes.all(client);
            }
            return Stream.concat(names.stream(), Stream.ofNullable(spec.witness()))
                    .distinct()
                    .filter(Names::valid)
                    .map(name -> client.nodes().withName(name).get())
                    .filter(Objects::nonNull)
                    .toList();
        }

        private Progress advance(List<String> selected) {
            Map<String, NodeRun> runs = existing(selected);
            experiment.getStatus().ordered().forEach(node -> runs.computeIfAbsent(node, orders::lost));
            List<String> waiting =
                    selected.stream().filter(node -> !runs.containsKey(node)).toList();
            stopReason().ifPresent(reason -> runs.values().forEach(run -> orders.abort(run, reason)));
            Optional<Termination> giveUp =
                    stopReason().map(Termination::aborted).or(() -> afterError(runs.values()));

            Optional<String> queued = Optional.empty();
            List<NodeRun> skipped = new ArrayList<>();
            if (giveUp.isPresent()) {
                // A run that was made just before a crash is in neither the status nor, perhaps, the cache.
                waiting.forEach(node -> Optional.ofNullable(
                                client.resource(orders.draft(node)).get())
                        .ifPresentOrElse(
                                run -> runs.put(node, run), () -> skipped.add(orders.skipped(node, giveUp.get()))));
            } else if (!waiting.isEmpty()) {
                QueuePolicy.Decision decision = queue.admit(
                        entry(waiting),
                        cache.list()
                                .filter(run -> run.getMetadata().getLabels().containsKey(Names.OPEN))
                                .toList(),
                        orders::draft,
                        drafts -> {
                            List<NodeRun> created = order(drafts);
                            created.forEach(run -> runs.put(run.getSpec().node(), run));
                            return created;
                        });
                queued =
                        decision.admitted().size() < waiting.size() ? Optional.of(decision.reason()) : Optional.empty();
            }
            return new Progress(
                    selected,
                    selected.stream().filter(runs::containsKey).toList(),
                    Stream.concat(runs.values().stream(), skipped.stream()).toList(),
                    queued);
        }

        private Map<String, NodeRun> existing(List<String> nodes) {
            Map<String, NodeRun> runs = new LinkedHashMap<>();
            nodes.forEach(node ->
                    orders.find(node, name -> cache.get(new ResourceID(name))).ifPresent(run -> runs.put(node, run)));
            return runs;
        }

        /** After an Error or a guard Service's loss on one node, no other is started. */
        private static Optional<Termination> afterError(Collection<NodeRun> runs) {
            return runs.stream()
                    .flatMap(run -> Stream.ofNullable(run.getStatus().ending())
                            .flatMap(ending -> spreading(ending, run.getSpec().node()).stream()))
                    .findFirst();
        }

        private static Optional<Termination> spreading(Termination ending, String node) {
            if (ending.kind() == Termination.Kind.Error) {
                return Optional.of(Termination.of(
                        Termination.Kind.Aborted,
                        Reason.EarlierError,
                        "Not started, because the run on %s ended in an Error.".formatted(node)));
            }
            return ending.reason().equals(Reason.GuardDown.name())
                    ? Optional.of(Termination.of(
                            Termination.Kind.Aborted,
                            Reason.GuardDown,
                            "Not started, because a guard Service went down during the run on %s.".formatted(node)))
                    : Optional.empty();
        }

        private QueuePolicy.QueueEntry entry(List<String> nodes) {
            ObjectMeta metadata = experiment.getMetadata();
            return new QueuePolicy.QueueEntry(
                    metadata.getUid(),
                    metadata.getName(),
                    metadata.getCreationTimestamp(),
                    experiment.getSpec().onlyPlans() || kind.clusterFault().isPresent(),
                    kind.clusterFault().isPresent(),
                    experiment.getSpec().witness(),
                    nodes);
        }

        /** The update adds the finalizer, and it fails if the experiment has changed since it was read. */
        private List<NodeRun> order(List<NodeRun> drafts) {
            direct.refresh();
            experiment.addFinalizer(Names.FINALIZER);
            experiment = client.resource(experiment).update();
            LOG.infof(
                    "%s: creating NodeRuns for %s",
                    experiment.getMetadata().getName(),
                    drafts.stream().map(run -> run.getSpec().node()).toList());
            return drafts.stream().map(draft -> client.resource(draft).create()).toList();
        }

        /** A result stands, unless a node was not known to be clean and its agent has since reported. */
        private ExperimentStatus<N> revised(ExperimentStatus<N> old) {
            if (!restored(old)) {
                Map<String, NodeRun> runs = existing(old.ordered());
                if (runs.size() == old.ordered().size()) {
                    afterError(runs.values())
                            .ifPresent(ending -> old.selected()
                                    .forEach(node -> runs.computeIfAbsent(node, _ -> orders.skipped(node, ending))));
                    ExperimentStatus<N> fresh = compose(
                            new Progress(old.selected(), old.ordered(), List.copyOf(runs.values()), Optional.empty()));
                    if (fresh.phase() == Phase.Completed
                            && runs.size() == old.selected().size()) {
                        return fresh;
                    }
                }
            }
            return StatusAggregator.observed(old, experiment.getMetadata().getGeneration());
        }

        private static boolean restored(ExperimentStatus<?> status) {
            return Condition.holds(status.conditions(), ConditionType.Restored);
        }

        private void write(ExperimentStatus<N> status) {
            ExperimentStatus<N> old = experiment.getStatus();
            if (!status.equals(old)) {
                experiment.setStatus(status);
                experiment = client.resource(experiment).updateStatus();
                events.announce(experiment, old);
            }
        }

        /** A finished experiment has no finalizer, so it can be deleted when the operator is gone. */
        private Optional<Duration> wrapUp() {
            experiment
                    .getStatus()
                    .ordered()
                    .forEach(node -> cache.get(ResourceID.fromResource(orders.draft(node)))
                            .ifPresent(orders::removeFinalizer));
            if (experiment.removeFinalizer(Names.FINALIZER)) {
                experiment = client.resource(experiment).update();
            }
            // Deleting it would free an unrestored node's place in the limit, which is for a person to decide.
            return experiment.isMarkedForDeletion() || !restored(experiment.getStatus())
                    ? Optional.empty()
                    : TtlCleanup.apply(
                            client,
                            experiment,
                            experiment.getSpec().ttlAfterFinished(),
                            experiment.getStatus().conditions(),
                            now);
        }
    }
}
