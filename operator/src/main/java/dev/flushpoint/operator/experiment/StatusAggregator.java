package dev.flushpoint.operator.experiment;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.Condition.Status;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.NodeRun;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The one place that builds an experiment's status. It is a pure function of its arguments. */
final class StatusAggregator {
    private static final int NODES_SHOWN = 20;
    private static final List<ConditionType> STEPS = List.of(
            ConditionType.Accepted,
            ConditionType.SteadyState,
            ConditionType.Injected,
            ConditionType.Recovered,
            ConditionType.ObjectiveMet,
            ConditionType.Restored);

    private final Progress progress;
    private final List<NodeOutcome> stories;
    private final boolean complete;

    private StatusAggregator(Progress progress, ExperimentKind<?, ?> kind) {
        this.progress = progress;
        stories = progress.runs().stream()
                .map(run -> NodeOutcome.of(run, kind))
                .sorted(NodeOutcome.WORST_FIRST)
                .toList();
        complete = progress.queued().isEmpty() && stories.stream().allMatch(story -> story.verdict() != null);
    }

    static <N> ExperimentStatus<N> compose(
            Experiment<?, N> experiment, ExperimentKind<?, N> kind, Progress progress, Instant now) {
        StatusAggregator composer = new StatusAggregator(progress, kind);
        long generation = experiment.getMetadata().getGeneration();
        Verdict verdict = composer.complete ? composer.stories.getFirst().verdict() : null;
        String summary = composer.summary();
        List<Condition> conditions = Stream.concat(
                        STEPS.stream().flatMap(type -> composer.step(type).stream()),
                        outcome(
                                verdict,
                                verdict != null
                                        ? verdict.name()
                                        : (composer.stories.isEmpty() ? Reason.Queued : Reason.InProgress).name(),
                                summary))
                .map(claim -> claim.after(experiment.getStatus().conditions(), generation, now))
                .toList();
        List<N> nodes = composer.stories.stream()
                .filter(story -> progress.ordered().contains(story.node()))
                .limit(NODES_SHOWN)
                .map(story -> kind.result(story.run(), story.verdict()))
                .toList();
        return new ExperimentStatus<>(
                generation,
                composer.phase(),
                verdict,
                summary,
                conditions,
                progress.selected(),
                progress.ordered(),
                nodes);
    }

    /** A finished status, marked as describing a later generation. Only abort can have changed, and it comes too late. */
    static <N> ExperimentStatus<N> observed(ExperimentStatus<N> status, long generation) {
        List<Condition> conditions = Condition.without(status.conditions(), ConditionType.Reconciled).stream()
                .map(old -> new Condition(
                        old.type(), old.status(), old.reason(), old.message(), generation, old.lastTransitionTime()))
                .toList();
        return new ExperimentStatus<>(
                generation,
                status.phase(),
                status.verdict(),
                status.summary(),
                conditions,
                status.selected(),
                status.ordered(),
                status.nodes(),
                status.failedRequests(),
                status.timeline(),
                status.recommendedPreStopSeconds(),
                status.recommendedPatch());
    }

    /**
     * The stored status with an error of the operator's.
     *
     * @param endWith the experiment's runs, all completed, if the error is to end it
     */
    static <N> ExperimentStatus<N> failing(
            Experiment<?, N> experiment, ConditionUpdate error, Optional<List<NodeRun>> endWith, Instant now) {
        ExperimentStatus<N> old = experiment.getStatus();
        long generation = experiment.getMetadata().getGeneration();
        List<ConditionUpdate> claims = new ArrayList<>(List.of(error));
        Verdict verdict = old.verdict();
        String summary = old.summary();
        if (verdict == null && endWith.isPresent()) {
            List<NodeRun> runs = endWith.get();
            boolean clean = runs.size() >= old.ordered().size()
                    && runs.stream().allMatch(run -> run.getStatus().settled());
            Reason reason = !clean ? Reason.OperatorFailed : runs.isEmpty() ? Reason.NothingTouched : Reason.Verified;
            String nodes = !clean
                    ? "A node is not known to be clean: see its NodeRun."
                    : runs.isEmpty() ? "Nothing was touched." : "The nodes are clean.";
            verdict = Verdict.Error;
            summary = error.message() + " " + nodes;
            claims.add(
                    new ConditionUpdate(ConditionType.Restored, clean ? Status.True : Status.Unknown, reason, nodes));
            claims.addAll(outcome(verdict, verdict.name(), summary).toList());
        } else if (verdict == null) {
            summary = error.message() + " It keeps trying.";
            claims.addAll(outcome(null, error.reason(), summary).toList());
        }
        List<Condition> conditions = old.conditions();
        for (ConditionUpdate claim : claims) {
            conditions = Condition.with(conditions, claim, generation, now);
        }
        return new ExperimentStatus<>(
                generation,
                verdict != null ? Phase.Completed : requireNonNullElse(old.phase(), Phase.Pending),
                verdict,
                summary,
                conditions,
                old.selected(),
                old.ordered(),
                old.nodes(),
                old.failedRequests(),
                old.timeline(),
                old.recommendedPreStopSeconds(),
                old.recommendedPatch());
    }

    private Phase phase() {
        Set<Phase> phases =
                stories.stream().map(story -> story.run().getStatus().phase()).collect(Collectors.toSet());
        if (complete) {
            return Phase.Completed;
        }
        if (phases.contains(Phase.Restoring) && !phases.contains(Phase.Running)) {
            return Phase.Restoring;
        }
        return Set.of(Phase.Pending).containsAll(phases) ? Phase.Pending : Phase.Running;
    }

    private String summary() {
        long done = stories.stream().filter(story -> story.verdict() != null).count();
        if (!complete) {
            String now = stories.stream()
                    .filter(story -> story.verdict() == null)
                    .findFirst()
                    .map(NodeOutcome::summary)
                    .orElseGet(() -> "Queued. " + progress.queued().orElseThrow());
            return progress.selected().size() > 1
                    ? "%d of %d nodes are done. %s"
                            .formatted(done, progress.selected().size(), now)
                    : now;
        }
        NodeOutcome worst = stories.getFirst();
        if (stories.size() == 1) {
            return worst.summary();
        }
        Map<Verdict, Long> counts = stories.stream()
                .collect(Collectors.groupingBy(
                        story -> requireNonNull(story.verdict()), TreeMap::new, Collectors.counting()));
        return "%d nodes: %s. The worst is %s. %s"
                .formatted(
                        done,
                        counts.entrySet().stream()
                                .map(count -> count.getValue() + " " + count.getKey())
                                .collect(Collectors.joining(", ")),
                        worst.node(),
                        worst.summary());
    }

    /** The worst node decides, except that one injection anywhere makes Injected true. */
    private Optional<ConditionUpdate> step(ConditionType type) {
        Comparator<NodeOutcome> worstFirst =
                Comparator.comparing(story -> story.claim(type).orElseThrow().status());
        Optional<ConditionUpdate> chosen = stories.stream()
                .filter(story -> story.claim(type).isPresent())
                .min(type == ConditionType.Injected ? worstFirst.reversed() : worstFirst)
                .map(story -> naming(story, story.claim(type).orElseThrow()));
        if (type == ConditionType.Accepted && chosen.isEmpty()) {
            return Optional.of(new ConditionUpdate(
                    type, Status.Unknown, stories.isEmpty() ? Reason.Queued : Reason.WaitingForAgent, summary()));
        }
        if (type.compareTo(ConditionType.Injected) > 0
                && chosen.filter(claim -> claim.status() == Status.True).isPresent()) {
            if (!complete) {
                return Optional.of(new ConditionUpdate(
                        type, Status.Unknown, Reason.InProgress, "More nodes or trials are to come."));
            }
            return stories.stream()
                    .filter(story -> story.owes(type))
                    .findFirst()
                    .map(story -> naming(story, story.silence(type)))
                    .or(() -> chosen);
        }
        return chosen;
    }

    private ConditionUpdate naming(NodeOutcome story, ConditionUpdate claim) {
        return stories.stream().allMatch(each -> each.claim(claim.type()).equals(Optional.of(claim)))
                        || stories.size() == 1
                        || claim.message().contains(story.node())
                ? claim
                : new ConditionUpdate(
                        claim.type(), claim.status(), claim.reason(), story.node() + ": " + claim.message());
    }

    /** Complete for kubectl wait; Ready and Stalled for kstatus. */
    private static Stream<ConditionUpdate> outcome(@Nullable Verdict verdict, String reason, String summary) {
        return Stream.of(
                new ConditionUpdate(ConditionType.Complete, Status.of(verdict != null), reason, summary),
                new ConditionUpdate(ConditionType.Ready, Status.of(verdict != null && verdict.good()), reason, summary),
                new ConditionUpdate(
                        ConditionType.Stalled, Status.of(verdict != null && !verdict.good()), reason, summary));
    }
}
