package dev.flushpoint.diagnosis.run;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.NodeChoice;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.diagnosis.Attempts;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.DiagnosisStatusBuilder;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.diagnosis.Gaps;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.TraceInput;
import dev.flushpoint.diagnosis.probe.InspectionPlanner;
import io.fabric8.kubernetes.api.model.ListOptions;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.SequencedMap;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Takes a diagnosis one step further: creates its NodeInspections, waits for the agents' answers, has a failure traced,
 * and runs the checks. It keeps no state, so that another operator can go on.
 *
 * @param dataplanes by node, the status of every NodeDataplane
 * @param chooser gives the nodes that a choice matches
 */
public record DiagnosisRun(
        KubernetesClient client,
        DiagnosisSettings settings,
        Inspections inspections,
        Map<String, DataplaneStatus> dataplanes,
        Function<NodeChoice, List<String>> chooser,
        Clock clock) {
    /** How long to wait between two steps. */
    public static final Duration POLL = Duration.ofMillis(100);

    private static final Duration TRACE_TIMEOUT = Duration.ofSeconds(25);
    private static final Duration PICKUP_TIMEOUT = Duration.ofSeconds(10);

    /** A large cluster's rules take seconds to read, and a difference is read several times. */
    private static final Duration ANSWER_TIMEOUT = Duration.ofMinutes(2);

    private static final String NO_AGENT =
            "no agent responded within %s: check that a flushpoint-agent pod is Ready on this node"
                    .formatted(Durations.format(PICKUP_TIMEOUT));
    private static final String NO_NODE_ASKED = "no node was asked: spec.nodes matches none, or no agent is Ready";
    private static final NodeInspectionStatus NO_NODE = NodeInspectionStatus.in(
            Phase.Completed, "there is no Node of that name: choose one from 'kubectl get nodes'");

    /**
     * @param status for the diagnosis itself, and the same as before while agents are awaited
     * @param detailed the result for administrators, if it says more
     */
    public record Step(DiagnosisStatus status, Optional<DiagnosisStatus> detailed) {
        static Step of(DiagnosisStatus status) {
            return new Step(status, Optional.empty());
        }
    }

    public Step advance(ServiceDiagnosis diagnosis) {
        return diagnosis.getStatus().nodes().isEmpty() ? begin(diagnosis) : collect(diagnosis);
    }

    /**
     * Runs every check that needs no agent, for a diagnosis that has not begun.
     *
     * @param why says why no node is asked
     */
    public DiagnosisStatus withoutAgents(ServiceDiagnosis diagnosis, String why) {
        return read(diagnosis, List.of(), why).check();
    }

    private Step begin(ServiceDiagnosis diagnosis) {
        Leg backends = read(diagnosis, List.of(), NO_NODE_ASKED);
        SequencedMap<String, NodeInspectionSpec> specs = new LinkedHashMap<>();
        Set<String> nodes = new LinkedHashSet<>();
        if (backends.input().found() != null
                && !Boolean.TRUE.equals(diagnosis.getSpec().apiOnly())) {
            nodes.addAll(plan(backends, specs));
            backends.controller().ifPresent(leg -> nodes.addAll(plan(leg, specs)));
        }
        if (nodes.isEmpty()) {
            return conclude(backends);
        }
        inspections.create(specs);
        // The agents' time to answer counts from these conditions, so they are made after the last inspection.
        long generation = diagnosis.getMetadata().getGeneration();
        String asking = "Asking %d nodes.".formatted(nodes.size());
        return Step.of(
                DiagnosisStatus.pending(generation, Reason.InProgress, asking, List.copyOf(nodes), clock.instant()));
    }

    /** Adds a leg's inspections, and returns the nodes that it asks, of which some may not exist. */
    private List<String> plan(Leg leg, SequencedMap<String, NodeInspectionSpec> specs) {
        ServiceDiagnosis diagnosis = leg.diagnosis();
        InspectionPlanner planner = new InspectionPlanner(leg.input());
        Optional<List<String>> chosen =
                Optional.ofNullable(diagnosis.getSpec().nodes()).map(chooser);
        List<String> nodes =
                leg.input().found() == null ? List.of() : planner.nodes(chosen, dataplanes, sample(diagnosis));
        List<String> existing = nodes.stream()
                .filter(node ->
                        Names.valid(node) && client.nodes().withName(node).get() != null)
                .toList();
        specs.putAll(planner.inspections(diagnosis.getMetadata().getUid(), existing, chosen.orElse(List.of())));
        return nodes;
    }

    private Step conclude(Leg leg) {
        DiagnosisStatus whole = leg.check();
        DiagnosisStatus shown = settings.showNodeDetails() ? whole : leg.checkForTenants();
        return new Step(shown, Optional.of(whole).filter(_ -> !whole.equals(shown)));
    }

    /** The nodes to sample from, shuffled so that a second diagnosis uses other nodes. */
    private List<String> sample(ServiceDiagnosis diagnosis) {
        // Once any agent reports, a node without a NodeDataplane has no agent and could not answer.
        List<String> nodes = new ArrayList<>(dataplanes.keySet());
        if (nodes.isEmpty()) {
            var linux = client.nodes().withLabelNotIn("kubernetes.io/os", "windows");
            ListOptions few = new ListOptionsBuilder().withLimit(10L).build();
            linux.list(few).getItems().forEach(node -> nodes.add(DiagnosisInput.nameOf(node)));
        }
        nodes.sort(Comparator.naturalOrder());
        Collections.shuffle(nodes, new Random(diagnosis.getMetadata().getUid().hashCode()));
        return nodes;
    }

    private Step collect(ServiceDiagnosis diagnosis) {
        List<NodeInspection> all = inspections.list();
        Duration waited = Duration.between(
                Instant.parse(diagnosis.getStatus().conditions().getFirst().lastTransitionTime()), clock.instant());
        Duration watched = Durations.parseOr(diagnosis.getSpec().duration(), Duration.ZERO);
        if (tracing(all)
                || all.stream()
                        .filter(each -> Inspections.traceOf(each).isEmpty())
                        .map(each -> each.getStatus().phase())
                        .anyMatch(phase -> phase != Phase.Completed
                                && waited.compareTo(
                                                phase == Phase.Pending ? PICKUP_TIMEOUT : ANSWER_TIMEOUT.plus(watched))
                                        < 0)) {
            return Step.of(withProgress(diagnosis.getStatus(), all.stream().filter(_ -> watched.isPositive())));
        }
        Leg backends = read(diagnosis, all, NO_NODE_ASKED);
        Optional<Leg> controller = backends.controller();
        Step step = conclude(backends);
        if (Inspections.sender(all).isEmpty()) {
            Hop broken = step.status().firstBrokenHop();
            // A trace of the arriving connections takes longest, and is for requests whose failure nothing else
            // explains.
            Optional<SequencedMap<String, NodeInspectionSpec>> trace = Stream.of(
                            controller
                                    .filter(_ -> broken == null || broken.compareTo(Hop.Entry) >= 0)
                                    .map(leg ->
                                            leg.traces().inspections(leg.check().firstBrokenHop())),
                            Optional.of(backends.traces().inspections(broken)),
                            Optional.of(controller.orElse(backends).traces().arrivals())
                                    .filter(_ -> broken == null || broken == Hop.Request))
                    .flatMap(Optional::stream)
                    .filter(specs -> !specs.isEmpty())
                    .findFirst();
            if (trace.isPresent()) {
                inspections.create(trace.get());
                return Step.of(diagnosis.getStatus());
            }
        }
        return step;
    }

    private static DiagnosisStatus withProgress(DiagnosisStatus pending, Stream<NodeInspection> inspections) {
        List<Attempts> counts = inspections
                .flatMap(each -> each.getStatus().counts().stream())
                .filter(count -> count.to() != PodProbe.Destination.DNS)
                .toList();
        int sent = counts.stream().mapToInt(Attempts::sent).sum();
        int failed = counts.stream().mapToInt(Attempts::failed).sum();
        Attempts soFar = counts.isEmpty()
                ? null
                : new Attempts(counts.getFirst().to(), sent, failed, List.of(), List.of(), List.of());
        return DiagnosisStatusBuilder.builder(pending).attempts(soFar).build();
    }

    /** Reads the API, and the answers of the nodes that the diagnosis's status lists. */
    private Leg read(ServiceDiagnosis diagnosis, List<NodeInspection> all, String whyNoNode) {
        return read(diagnosis, DiagnosisInputReader.of(client, settings, diagnosis), all, whyNoNode);
    }

    private Leg read(
            ServiceDiagnosis diagnosis, DiagnosisInputReader reader, List<NodeInspection> all, String whyNoNode) {
        Optional<Leg> controller = reader.controller().map(front -> read(diagnosis, front, all, whyNoNode));
        List<NodeInspection> own =
                all.stream().filter(each -> reader.reads(each.getSpec())).toList();
        Map<String, NodeInspectionStatus> given = Inspections.byNode(own, false);
        Set<String> existing = Inspections.byNode(all, false).keySet();
        List<String> nodes = diagnosis.getStatus().nodes().stream()
                .filter(node -> given.containsKey(node) || !existing.contains(node))
                .toList();
        SortedMap<String, NodeInspectionStatus> answered = new TreeMap<>();
        Map<String, String> unanswered = new TreeMap<>();
        for (String node : nodes) {
            NodeInspectionStatus answers = given.getOrDefault(node, NO_NODE);
            if (answers.phase() == Phase.Completed && answers.failure() == null) {
                answered.put(node, answers);
            } else {
                String why = answers.phase() == Phase.Pending ? NO_AGENT : "its agent did not finish in time";
                unanswered.put(node, requireNonNullElse(answers.failure(), why));
            }
        }
        given.values().removeIf(answers -> answers.phase() != Phase.Pending);
        TraceInput trace = new TraceInput(
                Inspections.sender(own).map(NodeInspection::getSpec).orElse(null),
                Inspections.byNode(own, true),
                settings.trace());
        DiagnosisStatus inFront = controller.map(Leg::check).orElse(null);
        DiagnosisInput input = reader.read(answered, dataplanesOf(nodes), trace, inFront, clock.instant());
        Set<String> dispensable = given.isEmpty()
                ? Set.of()
                : InspectionPlanner.dispensable(required(diagnosis, input), answered.keySet(), given.keySet());
        return new Leg(diagnosis, input, new Gaps(whyNoNode, reader.denied(), unanswered, dispensable), controller);
    }

    private Map<String, DataplaneStatus> dataplanesOf(List<String> nodes) {
        Map<String, DataplaneStatus> asked = new HashMap<>(dataplanes);
        asked.keySet().retainAll(nodes);
        asked.replaceAll((_, status) -> status.asOf(clock.instant()));
        return asked;
    }

    /** The nodes that the spec asks about. */
    private List<String> required(ServiceDiagnosis diagnosis, DiagnosisInput input) {
        return Stream.concat(
                        Stream.ofNullable(diagnosis.getSpec().nodes())
                                .flatMap(choice -> chooser.apply(choice).stream()),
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
