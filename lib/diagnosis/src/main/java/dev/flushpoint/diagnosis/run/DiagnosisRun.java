package dev.flushpoint.diagnosis.run;

import static java.util.Objects.requireNonNullElse;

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
import dev.flushpoint.diagnosis.Gaps;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.TenantView;
import dev.flushpoint.diagnosis.input.TraceInput;
import dev.flushpoint.diagnosis.probe.InspectionPlanner;
import dev.flushpoint.diagnosis.probe.TracePlanner;
import io.fabric8.kubernetes.api.model.ListOptions;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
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
        DiagnosisInputReader reader,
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
     * Runs every check that needs no agent.
     *
     * @param why says why no node is asked
     */
    public DiagnosisStatus withoutAgents(ServiceDiagnosis diagnosis, String why) {
        DiagnosisInput input = input(diagnosis, new TreeMap<>(), List.of());
        return CheckRunner.of(diagnosis, input, Map.of(), Set.of(), new Gaps(why, reader.denied()));
    }

    private DiagnosisInput input(
            ServiceDiagnosis diagnosis,
            SortedMap<String, NodeInspectionStatus> answers,
            List<NodeInspection> inspections) {
        TraceInput trace = new TraceInput(
                Inspections.sender(inspections).map(NodeInspection::getSpec).orElse(null),
                Inspections.byNode(inspections, true),
                reader.settings().trace());
        Map<String, DataplaneStatus> asked = new HashMap<>(dataplanes);
        asked.keySet().retainAll(diagnosis.getStatus().nodes());
        asked.replaceAll((_, status) -> status.asOf(clock.instant()));
        return reader.read(answers, asked, trace, clock.instant());
    }

    private Step begin(ServiceDiagnosis diagnosis) {
        DiagnosisInput input = input(diagnosis, new TreeMap<>(), List.of());
        InspectionPlanner planner = new InspectionPlanner(input);
        DiagnosisSpec spec = diagnosis.getSpec();
        Optional<List<String>> chosen = Optional.ofNullable(spec.nodes()).map(chooser);
        List<String> nodes = input.found() == null || Boolean.TRUE.equals(spec.apiOnly())
                ? List.of()
                : planner.nodes(chosen, dataplanes, sample(diagnosis));
        if (nodes.isEmpty()) {
            return conclude(input, visible -> CheckRunner.of(diagnosis, visible, Map.of(), Set.of(), gaps()));
        }
        String uid = diagnosis.getMetadata().getUid();
        SequencedMap<String, NodeInspectionSpec> specs = new LinkedHashMap<>();
        for (String node : nodes) {
            if (Names.valid(node) && reader.client().nodes().withName(node).get() != null) {
                boolean named = chosen.orElse(List.of()).contains(node);
                specs.put(InspectionPlanner.nameOf(uid, node), planner.inspectionSpec(uid, node, named));
            }
        }
        inspections.create(specs);
        // The agents' time to answer counts from these conditions, so they are made after the last inspection.
        long generation = diagnosis.getMetadata().getGeneration();
        String asking = "Asking %d nodes.".formatted(nodes.size());
        return Step.of(DiagnosisStatus.pending(generation, Reason.InProgress, asking, nodes, clock.instant()));
    }

    private Step conclude(DiagnosisInput input, Function<DiagnosisInput, DiagnosisStatus> checks) {
        DiagnosisStatus whole = checks.apply(input);
        DiagnosisStatus shown = reader.settings().showNodeDetails() ? whole : checks.apply(TenantView.of(input));
        return new Step(shown, Optional.of(whole).filter(_ -> !whole.equals(shown)));
    }

    private Gaps gaps() {
        return new Gaps(Gaps.NONE.whyNoNode(), reader.denied());
    }

    /** The nodes to sample from, shuffled so that a second diagnosis uses other nodes. */
    private List<String> sample(ServiceDiagnosis diagnosis) {
        // Once any agent reports, a node without a NodeDataplane has no agent and could not answer.
        List<String> nodes = new ArrayList<>(dataplanes.keySet());
        if (nodes.isEmpty()) {
            var linux = reader.client().nodes().withLabelNotIn("kubernetes.io/os", "windows");
            ListOptions few = new ListOptionsBuilder().withLimit(10L).build();
            linux.list(few).getItems().forEach(node -> nodes.add(DiagnosisInput.nameOf(node)));
        }
        nodes.sort(Comparator.naturalOrder());
        Collections.shuffle(nodes, new Random(diagnosis.getMetadata().getUid().hashCode()));
        return nodes;
    }

    private Step collect(ServiceDiagnosis diagnosis) {
        List<NodeInspection> all = inspections.list();
        Map<String, NodeInspectionStatus> given = Inspections.byNode(all, false);
        Duration waited = Duration.between(
                Instant.parse(diagnosis.getStatus().conditions().getFirst().lastTransitionTime()), clock.instant());
        if (tracing(all)
                || given.values().stream()
                        .anyMatch(answers -> answers.phase() != Phase.Completed
                                && waited.compareTo(answers.phase() == Phase.Pending ? PICKUP_TIMEOUT : ANSWER_TIMEOUT)
                                        < 0)) {
            return Step.of(diagnosis.getStatus());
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
        Step step = conclude(input, visible -> CheckRunner.of(diagnosis, visible, unanswered, dispensable, gaps()));
        if (input.trace().sender() == null) {
            SequencedMap<String, NodeInspectionSpec> trace = new TracePlanner(
                            input, diagnosis.getMetadata().getUid())
                    .inspections(step.status().firstBrokenHop());
            if (!trace.isEmpty()) {
                inspections.create(trace);
                return Step.of(diagnosis.getStatus());
            }
        }
        return step;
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
