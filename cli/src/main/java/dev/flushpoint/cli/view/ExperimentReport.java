package dev.flushpoint.cli.view;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Moment;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.cli.base.ClusterVersions;
import dev.flushpoint.cli.result.CollateralTable;
import dev.flushpoint.cli.result.Explanation;
import dev.flushpoint.cli.result.NodeResults;
import dev.flushpoint.cli.result.Wording;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/** The report of one experiment. */
public final class ExperimentReport {
    /** Every node has a row in the table of nodes. Only this many, the worst, also have their charts and steps. */
    private static final int NODES_DRAWN = 20;

    private ExperimentReport() {}

    /** @param spec the experiment's spec as YAML */
    public static Report of(Experiment<?, ?> experiment, List<NodeRun> runs, String spec, ClusterVersions versions) {
        ExperimentStatus<?> status = experiment.getStatus();
        NodeResults nodes = NodeResults.of(status, runs);
        List<Fact> opening = new ArrayList<>(new ExperimentOpening(status, nodes).facts());
        opening.add(VersionsFact.of(
                versions,
                runs.stream()
                        .flatMap(run -> Stream.ofNullable(run.getStatus().proxy()))
                        .toList()));
        List<NodeRun> drawn = nodes.runs().stream().limit(NODES_DRAWN).toList();
        List<Section> sections = new ArrayList<>();
        if (nodes.all().size() > 1) {
            sections.add(new Section.Rows(nodes.table()));
        }
        sections.add(new Section.Rows(CollateralTable.of(status)));
        Set<Fact> explained = new HashSet<>();
        for (NodeRun run : drawn) {
            TrialReport.of(run).forEach(trial -> sections.addAll(trial.sections(explained)));
            Explanation.of(run).stream()
                    .flatMap(explanation -> explanation.tables().stream())
                    .forEach(table -> sections.add(new Section.Rows(table)));
        }
        if (drawn.size() < runs.size()) {
            String rest = "Only the %d worst nodes are drawn. The others' NodeRuns have their recordings."
                    .formatted(NODES_DRAWN);
            sections.add(new Section.Facts("The other nodes", List.of(new Fact("Not drawn", rest))));
        }
        sections.add(firstPod(requireNonNullElse(status.timeline(), List.of())));
        sections.add(ProbeTable.key(drawn.stream()
                .flatMap(run -> ExperimentOpening.probes(run).stream())
                .toList()));
        sections.add(steps(drawn));
        sections.add(conditions(status));
        sections.add(new Section.Listing("Spec", spec));
        return new Report(
                experiment.getKind() + " " + experiment.getMetadata().getName(),
                Objects.toString(status.verdict(), "Not finished"),
                opening,
                sections);
    }

    private static Section firstPod(List<Moment> moments) {
        return new Section.Rows(
                "The first pod to leave",
                List.of("At", "Event"),
                moments.stream()
                        .map(moment -> List.of(Wording.time(moment.atMillis()), moment.event()))
                        .toList());
    }

    private static Section steps(List<NodeRun> runs) {
        return new Section.Rows(
                "Steps",
                List.of("Recorded at", "Node", "Step", "Detail"),
                runs.stream()
                        .flatMap(run -> run.getStatus().timeline().stream()
                                .map(step -> List.of(
                                        step.time(),
                                        run.getSpec().node(),
                                        step.kind().name(),
                                        step.message())))
                        .toList());
    }

    private static Section conditions(ExperimentStatus<?> status) {
        return new Section.Rows(
                "Conditions",
                List.of("Type", "Status", "Reason"),
                status.conditions().stream()
                        .map(each -> List.of(each.type(), each.status().name(), each.reason()))
                        .toList());
    }
}
