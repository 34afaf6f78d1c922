package dev.flushpoint.operator.diagnosis;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.NodeChoice;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.diagnosis.DiagnosisSpec;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.diagnosis.CheckRunner;
import dev.flushpoint.diagnosis.DiagnosisInput;
import dev.flushpoint.diagnosis.InspectionPlanner;
import dev.flushpoint.diagnosis.TraceInput;
import dev.flushpoint.diagnosis.TracePlanner;
import dev.flushpoint.diagnosis.TraceReader;
import dev.flushpoint.operator.OperatorConfig;
import dev.flushpoint.operator.kube.Nodes;
import dev.flushpoint.operator.kube.ReconcileRunner;
import dev.flushpoint.operator.kube.TtlCleanup;
import dev.flushpoint.operator.node.DataplaneCache;
import io.fabric8.kubernetes.api.model.ListOptions;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jboss.logging.Logger;

/** Creates a diagnosis's NodeInspections, waits for the agents' answers, has a failure traced, and runs the checks. */
@ControllerConfiguration(name = "diagnosis", generationAwareEventProcessing = false)
public final class DiagnosisReconciler implements Reconciler<ServiceDiagnosis> {
    private static final Logger LOG = Logger.getLogger(DiagnosisReconciler.class);
    private static final Duration POLL = Duration.ofMillis(100);
    private static final Duration TRACE_TIMEOUT = Duration.ofSeconds(25);
    private static final Duration PICKUP_TIMEOUT = Duration.ofSeconds(10);

    /** A large cluster's rules take seconds to read, and a difference is read several times. */
    private static final Duration ANSWER_TIMEOUT = Duration.ofMinutes(2);

    private static final String NO_AGENT =
            "no agent responded within %s: check that a flushpoint-agent pod is Ready on this node"
                    .formatted(Durations.format(PICKUP_TIMEOUT));
    private static final NodeInspectionStatus NO_NODE = NodeInspectionStatus.in(
            Phase.Completed, "there is no Node of that name: choose one from 'kubectl get nodes'");

    private final KubernetesClient client;
    private final OperatorConfig config;
    private final DataplaneCache dataplanes;
    private final Clock clock;

    DiagnosisReconciler(KubernetesClient client, OperatorConfig config, DataplaneCache dataplanes, Clock clock) {
        this.client = client;
        this.config = config;
        this.dataplanes = dataplanes;
        this.clock = clock;
    }

    @Override
    public UpdateControl<ServiceDiagnosis> reconcile(ServiceDiagnosis seen, Context<ServiceDiagnosis> context) {
        return context.isPrimaryResourceDeleted()
                ? UpdateControl.noUpdate()
                : ReconcileRunner.run(client, seen, this::reconcile, this::fail);
    }

    private Optional<Duration> reconcile(ServiceDiagnosis diagnosis) {
        DiagnosisStatus status = diagnosis.getStatus();
        if (status.complete()) {
            return TtlCleanup.expiry(diagnosis.getSpec().ttlAfterFinished(), status.conditions())
                    .flatMap(end -> TtlCleanup.at(client, diagnosis, end, clock.instant()));
        }
        return status.nodes().isEmpty() ? begin(diagnosis) : collect(diagnosis);
    }

    /** The first error ends a diagnosis, since it is quick to run again. Later errors come from its deletion. */
    private void fail(ServiceDiagnosis diagnosis, ConditionUpdate error) {
        DiagnosisStatus old = diagnosis.getStatus();
        Instant now = clock.instant();
        DiagnosisStatus status = old.complete()
                ? old.withConditions(Condition.with(old.conditions(), error, old.observedGeneration(), now))
                : CheckRunner.failed(diagnosis, error, now);
        ReconcileRunner.writeStatus(client, diagnosis, status);
    }

    private DiagnosisInput input(
            ServiceDiagnosis diagnosis,
            SortedMap<String, NodeInspectionStatus> answers,
            List<NodeInspection> inspections) {
        TraceInput trace = new TraceInput(
                Inspections.sender(inspections).map(NodeInspection::getSpec).orElse(null),
                Inspections.byNode(inspections, true),
                config.trace(),
                config.showNodeDetails());
        Map<String, DataplaneStatus> asked = new HashMap<>(dataplanes.all());
        asked.keySet().retainAll(diagnosis.getStatus().nodes());
        asked.replaceAll((_, status) -> status.asOf(clock.instant()));
        String namespace = diagnosis.getMetadata().getNamespace();
        return new DiagnosisInputReader(client, config, namespace, diagnosis.getSpec())
                .read(answers, asked, trace, clock.instant());
    }

    private Optional<Duration> begin(ServiceDiagnosis diagnosis) {
        DiagnosisInput input = input(diagnosis, new TreeMap<>(), List.of());
        InspectionPlanner planner = new InspectionPlanner(input);
        DiagnosisSpec spec = diagnosis.getSpec();
        Optional<List<String>> chosen = Optional.ofNullable(spec.nodes()).map(this::chosen);
        List<String> nodes = input.found() == null || Boolean.TRUE.equals(spec.apiOnly())
                ? List.of()
                : planner.nodes(chosen, dataplanes.all(), sample(diagnosis));
        if (nodes.isEmpty()) {
            ReconcileRunner.writeStatus(client, diagnosis, CheckRunner.of(diagnosis, input, Map.of(), Set.of()));
            return Optional.empty();
        }
        String uid = diagnosis.getMetadata().getUid();
        for (String node : nodes) {
            if (Names.valid(node) && client.nodes().withName(node).get() != null) {
                boolean named = chosen.orElse(List.of()).contains(node);
                new Inspections(client, uid)
                        .create(InspectionPlanner.nameOf(uid, node), planner.inspectionSpec(uid, node, named));
            }
        }
        // The agents' time to answer counts from these conditions, so they are made after the last inspection.
        long generation = diagnosis.getMetadata().getGeneration();
        String asking = "Asking %d nodes.".formatted(nodes.size());
        List<Condition> conditions = Stream.of(ConditionType.Complete, ConditionType.Ready)
                .map(type -> new ConditionUpdate(type, Condition.Status.False, Reason.InProgress, asking))
                .map(update -> update.after(List.of(), generation, clock.instant()))
                .toList();
        diagnosis.setStatus(DiagnosisStatus.pending(generation, conditions, nodes));
        client.resource(diagnosis).updateStatus();
        return Optional.of(POLL);
    }

    private List<String> chosen(NodeChoice choice) {
        NodeChoice.Selector selector = choice.selector();
        return selector == null
                ? requireNonNull(choice.names())
                : Nodes.all(client).stream()
                        .filter(node -> selector.matches(node.getMetadata().getLabels()))
                        .map(DiagnosisInput::nameOf)
                        .limit(requireNonNullElse(choice.count(), 1))
                        .toList();
    }

    /** The nodes to sample from, shuffled so that a second diagnosis uses other nodes. */
    private List<String> sample(ServiceDiagnosis diagnosis) {
        // Once any agent reports, a node without a NodeDataplane has no agent and could not answer.
        List<String> nodes = new ArrayList<>(dataplanes.all().keySet());
        if (nodes.isEmpty()) {
            var linux = client.nodes().withLabelNotIn("kubernetes.io/os", "windows");
            ListOptions few = new ListOptionsBuilder().withLimit(10L).build();
            linux.list(few).getItems().forEach(node -> nodes.add(DiagnosisInput.nameOf(node)));
        }
        nodes.sort(Comparator.naturalOrder());
        Collections.shuffle(nodes, new Random(diagnosis.getMetadata().getUid().hashCode()));
        return nodes;
    }

    private Optional<Duration> collect(ServiceDiagnosis diagnosis) {
        Inspections inspections =
                new Inspections(client, diagnosis.getMetadata().getUid());
        List<NodeInspection> all = inspections.list();
        Map<String, NodeInspectionStatus> given = Inspections.byNode(all, false);
        Duration waited = Duration.between(
                Instant.parse(diagnosis.getStatus().conditions().getFirst().lastTransitionTime()), clock.instant());
        if (tracing(all)
                || given.values().stream()
                        .anyMatch(answers -> answers.phase() != Phase.Completed
                                && waited.compareTo(answers.phase() == Phase.Pending ? PICKUP_TIMEOUT : ANSWER_TIMEOUT)
                                        < 0)) {
            return Optional.of(POLL);
        }
        SortedMap<String, NodeInspectionStatus> answered = new TreeMap<>();
        Map<String, String> unanswered = new TreeMap<>();
        for (String node : diagnosis.getStatus().nodes()) {
            NodeInspectionStatus answers = given.getOrDefault(node, NO_NODE);
            if (answers.phase() == Phase.Completed && answers.failure() == null) {
                answered.put(node, answers);
            } else {
                String why = answers.phase() == Phase.Pending ? NO_AGENT : "its agent did not finish in time";
                unanswered.put(node, requireNonNullElse(answers.failure(), why));
            }
        }
        given.values().removeIf(answers -> answers.phase() != Phase.Pending);
        DiagnosisInput input = input(diagnosis, answered, all);
        Set<String> dispensable = given.isEmpty()
                ? Set.of()
                : InspectionPlanner.dispensable(required(diagnosis, input), answered.keySet(), given.keySet());
        DiagnosisStatus status = CheckRunner.of(diagnosis, input, unanswered, dispensable);
        if (input.trace().sender() == null) {
            Map<String, NodeInspectionSpec> trace =
                    new TracePlanner(input, inspections.uid()).inspections(status.firstBrokenHop());
            trace.forEach(inspections::create);
            if (!trace.isEmpty()) {
                return Optional.of(POLL);
            }
        }
        if (!config.showNodeDetails()) {
            TraceReader.forTheLog(input)
                    .ifPresent(cause -> LOG.infof("The diagnosis of %s found: %s", input.qualifiedName(), cause));
        }
        ReconcileRunner.writeStatus(client, diagnosis, status);
        inspections.delete();
        return Optional.empty();
    }

    /** The nodes that the spec asks about. */
    private List<String> required(ServiceDiagnosis diagnosis, DiagnosisInput input) {
        return Stream.concat(
                        Stream.ofNullable(diagnosis.getSpec().nodes()).flatMap(choice -> chosen(choice).stream()),
                        diagnosis.getStatus().nodes().stream().filter(input.clients()::isOn))
                .toList();
    }

    /** Whether a trace is under way. A node that had not begun when the packets were sent has seen nothing. */
    private boolean tracing(List<NodeInspection> all) {
        return Inspections.sender(all)
                .filter(sender -> clock.instant()
                        .isBefore(Instant.parse(sender.getMetadata().getCreationTimestamp())
                                .plus(TRACE_TIMEOUT)))
                .filter(sender -> sender.getStatus().phase() != Phase.Completed
                        || Inspections.byNode(all, true).values().stream()
                                .anyMatch(part -> part.phase() == Phase.Running))
                .isPresent();
    }
}
