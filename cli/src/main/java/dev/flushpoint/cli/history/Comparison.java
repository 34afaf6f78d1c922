package dev.flushpoint.cli.history;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.Figure;
import dev.flushpoint.api.Serialization;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.schedule.HistoryEntry;
import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.base.Experiments;
import dev.flushpoint.results.Wording;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Whether later runs are worse than earlier ones.
 *
 * @param groups oldest first. The last is judged against the one before it.
 * @param caveats what else could explain a difference, and what was left out
 */
public record Comparison(String title, Outcome outcome, String reason, List<RunGroup> groups, List<String> caveats) {
    private static final Set<String> FIELDS_WITHOUT_EFFECT = Set.of("abort", "dryRun", "ttlAfterFinished");
    private static final Set<String> FIELDS_THAT_KEEP_THE_FAULT =
            Set.of("nodes", "testRepair", "trials", "baseline", "witness", "abortIfDown", "acceptRestarts");
    /** A field with one of these values means what it means when it is left out. */
    private static final Set<String> DEFAULTS = Set.of("false", "Pinned");

    private static final List<Outcome> WORST_FIRST =
            List.of(Outcome.Worse, Outcome.Unknown, Outcome.NoWorse, Outcome.Better);

    /** How the later runs compare. */
    public enum Outcome {
        Worse,
        NoWorse,
        Better,
        Unknown;

        public ExitCode exit() {
            return switch (this) {
                case Worse -> ExitCode.FAILED;
                case NoWorse, Better -> ExitCode.GOOD;
                case Unknown -> ExitCode.OTHER;
            };
        }
    }

    private record Judgement(Outcome outcome, String reason) {}

    /**
     * Each node is compared with itself, and the worst outcome counts. With no node in common, the worst of each side
     * is taken.
     */
    public static Comparison ofRuns(Experiment<?, ?> before, Experiment<?, ?> after) {
        if (!before.getKind().equals(after.getKind())) {
            throw CliException.usage("%s and %s measure different things. Name two experiments of one kind."
                    .formatted(Experiments.reference(before), Experiments.reference(after)));
        }
        if (before.getMetadata().getName().equals(after.getMetadata().getName())) {
            throw CliException.usage(
                    "both names are %s. Name two experiments.".formatted(Experiments.reference(after)));
        }
        Map<String, List<RunGroup>> byNode = new TreeMap<>();
        List<RunGroup> whole = List.of(single(before), single(after));
        Map<String, RunGroup> earlier = byNode(before);
        byNode(after)
                .forEach((node, later) -> Optional.ofNullable(earlier.get(node))
                        .ifPresent(same -> byNode.put(node, List.of(same, later))));
        boolean several = !byNode.isEmpty()
                && Math.max(
                                before.getStatus().nodes().size(),
                                after.getStatus().nodes().size())
                        > 1;
        List<RunGroup> groups = several
                ? Collections.min(
                        byNode.values(), Comparator.comparingInt(pair -> WORST_FIRST.indexOf(judge(pair).outcome)))
                : whole;
        List<String> caveats = new ArrayList<>();
        if (several) {
            byNode.forEach((node, pair) -> caveats.add("On %s: %s.".formatted(node, judge(pair).outcome)));
        }
        if (byNode.isEmpty()) {
            caveats.add("They ran on different nodes.");
        }
        List<String> fields = differingFields(before, after);
        if (!fields.isEmpty()) {
            caveats.add("Their specs differ in: " + String.join(", ", fields) + ".");
        }
        Judgement judgement = judge(groups);
        if (!FIELDS_THAT_KEEP_THE_FAULT.containsAll(fields)) {
            judgement = new Judgement(
                    Outcome.Unknown,
                    "The faults or the objectives differ, so the results do not show that the cluster has changed. Run both with the same spec.");
        }
        return new Comparison(
                whole.getLast().name() + " against " + whole.getFirst().name(),
                judgement.outcome,
                judgement.reason,
                groups,
                caveats);
    }

    /** Each node's result as an experiment of its own. */
    private static Map<String, RunGroup> byNode(Experiment<?, ?> experiment) {
        ObjectNode all = Serialization.lenient().convertValue(experiment, ObjectNode.class);
        Map<String, RunGroup> groups = new HashMap<>();
        for (JsonNode node : all.at("/status/nodes")) {
            ObjectNode one = all.deepCopy();
            String verdict =
                    node.path("verdict").asText(all.at("/status/verdict").asText());
            one.withObject("/status").put("verdict", verdict).putArray("nodes").add(node);
            RunGroup group = single(Serialization.lenient().convertValue(one, experiment.getClass()));
            String name = node.path("name").asText();
            groups.put(name, new RunGroup(group.name() + " on " + name, group.runs()));
        }
        return groups;
    }

    private static RunGroup single(Experiment<?, ?> experiment) {
        HistoryEntry entry = StoredRuns.entry(experiment)
                .orElseThrow(() -> CliException.other(
                        Experiments.reference(experiment) + " has not ended. Compare it when it has a verdict."));
        return new RunGroup(entry.name(), List.of(entry));
    }

    private static List<String> differingFields(Experiment<?, ?> one, Experiment<?, ?> other) {
        JsonNode first = Serialization.lenient().convertValue(one.getSpec(), JsonNode.class);
        JsonNode second = Serialization.lenient().convertValue(other.getSpec(), JsonNode.class);
        return Stream.concat(first.propertyStream(), second.propertyStream())
                .map(Map.Entry::getKey)
                .filter(field -> !FIELDS_WITHOUT_EFFECT.contains(field)
                        && !stated(first, field).equals(stated(second, field)))
                .distinct()
                .sorted()
                .toList();
    }

    private static JsonNode stated(JsonNode spec, String field) {
        return DEFAULTS.contains(spec.path(field).asText()) ? MissingNode.getInstance() : spec.path(field);
    }

    /** Compares a schedule's runs on the newest kube-proxy with those on the one before it.
     *
     * @param history newest first
     */
    public static Comparison ofUpgrade(String schedule, List<HistoryEntry> history) {
        List<HistoryEntry> sameTemplate = history.stream()
                .filter(run -> run.templateHash().equals(history.getFirst().templateHash()))
                .toList();
        List<HistoryEntry> usable = sameTemplate.stream()
                .filter(run -> run.measured() && run.proxy() != null)
                .toList();
        List<RunGroup> groups =
                usable.stream().collect(groupingBy(Comparison::proxy, LinkedHashMap::new, toList())).entrySet().stream()
                        .map(group -> new RunGroup(group.getKey(), group.getValue()))
                        .toList()
                        .reversed();
        List<String> caveats = new ArrayList<>();
        if (sameTemplate.size() < history.size()) {
            caveats.add("Runs left out because the template was different: %d."
                    .formatted(history.size() - sameTemplate.size()));
        }
        if (usable.size() < sameTemplate.size()) {
            caveats.add(
                    "Runs left out because they measured nothing: %d.".formatted(sameTemplate.size() - usable.size()));
        }
        Judgement judgement = judgeUpgrade(groups, sameTemplate);
        return new Comparison(schedule + ", by kube-proxy", judgement.outcome, judgement.reason, groups, caveats);
    }

    private static Judgement judgeUpgrade(List<RunGroup> groups, List<HistoryEntry> runs) {
        if (groups.isEmpty()) {
            return new Judgement(Outcome.Unknown, "No run has been Passed or Failed yet.");
        }
        RunGroup after = groups.getLast();
        // Runs that measure nothing since an upgrade must not let an earlier upgrade answer for it.
        Optional<String> unmeasured = runs.stream()
                .filter(run -> run.proxy() != null)
                .findFirst()
                .map(Comparison::proxy)
                .filter(newest -> !newest.equals(after.name()));
        if (unmeasured.isPresent()) {
            return new Judgement(
                    Outcome.Unknown,
                    "The latest runs, on %s, were neither Passed nor Failed.".formatted(unmeasured.get()));
        }
        return groups.size() == 1
                ? new Judgement(
                        Outcome.Unknown,
                        "Every measured run had %s, so there is no upgrade to compare.".formatted(after.name()))
                : judge(groups);
    }

    private static String proxy(HistoryEntry run) {
        return "kube-proxy "
                + Optional.ofNullable(run.proxy()).map(Wording::proxy).orElse("unknown");
    }

    /** Judges the last group against the one before it. */
    private static Judgement judge(List<RunGroup> groups) {
        RunGroup before = groups.get(groups.size() - 2);
        RunGroup after = groups.getLast();
        Optional<HistoryEntry> unmeasured = Stream.concat(after.runs().stream(), before.runs().stream())
                .filter(run -> !run.measured())
                .findFirst();
        if (unmeasured.isPresent()) {
            return new Judgement(
                    Outcome.Unknown,
                    "The verdict of %s is %s. Only Passed and Failed runs can be compared."
                            .formatted(unmeasured.get().name(), unmeasured.get().verdict()));
        }
        Judgement byFigure = judgeFigures(before, after);
        long failed = after.count(Verdict.Failed);
        if (failed > 0 && before.count(Verdict.Failed) == 0) {
            return new Judgement(Outcome.Worse, "The objective was met before, and is missed now. " + byFigure.reason);
        }
        if (failed == 0 && before.count(Verdict.Passed) == 0 && byFigure.outcome != Outcome.Worse) {
            return new Judgement(Outcome.Better, "The objective was missed before, and is met now. " + byFigure.reason);
        }
        return new Judgement(
                byFigure.outcome, byFigure.reason + (failed > 0 ? " The objective is missed on both sides." : ""));
    }

    private static Judgement judgeFigures(RunGroup before, RunGroup after) {
        if (before.figures().isEmpty() || after.figures().isEmpty()) {
            String side = after.figures().isEmpty() ? after.name() : before.name();
            return new Judgement(Outcome.Unknown, "There is no figure for %s.".formatted(side));
        }
        Figure unit = after.figures().getFirst();
        long was = before.median().orElseThrow();
        long is = after.median().orElseThrow();
        long level = after.level().orElseThrow();
        long ceiling = before.ceiling().orElseThrow();
        String change = "The main figure (%s) went from %s with %s to %s with %s.%s"
                .formatted(
                        Wording.name(unit),
                        unit.format(was),
                        before.name(),
                        unit.format(is),
                        after.name(),
                        level > is ? " With other timing it could now be %s.".formatted(unit.format(level)) : "");
        if (level > ceiling) {
            return new Judgement(
                    Outcome.Worse, change + " Chance explains at most %s.".formatted(unit.format(ceiling)));
        }
        return before.level().orElseThrow() > after.ceiling().orElseThrow()
                ? new Judgement(Outcome.Better, change + " That is more of a drop than chance explains.")
                : new Judgement(Outcome.NoWorse, change + " Chance explains up to %s.".formatted(unit.format(ceiling)));
    }
}
