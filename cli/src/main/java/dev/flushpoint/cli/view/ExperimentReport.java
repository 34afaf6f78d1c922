package dev.flushpoint.cli.view;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Moment;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.cli.base.ClusterVersions;
import dev.flushpoint.cli.result.NodeResults;
import dev.flushpoint.results.ChartMark;
import dev.flushpoint.results.Explanation;
import dev.flushpoint.results.RecordedTrial;
import dev.flushpoint.results.Table;
import dev.flushpoint.results.Wording;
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
        sections.add(new Section.Rows(Table.of(status.collateral())));
        Set<Fact> explained = new HashSet<>();
        for (NodeRun run : drawn) {
            RecordedTrial.of(run).forEach(trial -> sections.addAll(sections(trial, explained)));
            Explanation.ofMeasured(run).stream()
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
        sections.add(new Section.Listing("Spec", spec.lines().toList()));
        return new Report(
                experiment.getKind() + " " + experiment.getMetadata().getName(),
                Objects.toString(status.verdict(), "Not finished"),
                opening,
                sections);
    }

    /** @param explained what earlier charts' keys have explained; this adds to it */
    private static List<Section> sections(RecordedTrial trial, Set<Fact> explained) {
        NodeRun run = trial.run();
        boolean several = run.getStatus().recordings().size() > 1;
        String title = run.getSpec().node() + (several ? ", trial " + (trial.number() + 1) : "");
        List<ChartMark> marks = new ArrayList<>(trial.marks());
        List<ChartMark> apart = marks.stream().filter(ChartMark::ownAxis).toList();
        marks.removeAll(apart);
        Timeline timeline = new Timeline(trial.recording(), trial.zeroMillis(), marks);
        List<Section> sections = new ArrayList<>(List.of(chart(title, timeline, explained)));
        if (!apart.isEmpty()) {
            sections.add(chart(title + ", on a time axis of its own", Timeline.ofMarks(apart), explained));
        }
        sections.add(new Section.Rows(new ProbeTable(trial).table()));
        return sections;
    }

    private static Section chart(String title, Timeline timeline, Set<Fact> explained) {
        List<Fact> key = new ArrayList<>(timeline.key());
        key.removeAll(explained);
        explained.addAll(key);
        return new Section.Chart(title, timeline, key);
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
