package dev.flushpoint.operator.schedule;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.Condition.Status;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.api.schedule.ExperimentSchedule;
import dev.flushpoint.api.schedule.HistoryEntry;
import dev.flushpoint.api.schedule.ScheduleStatus;
import dev.flushpoint.api.schedule.ScheduleStatus.ActiveRun;
import dev.flushpoint.api.schedule.ScheduleStatus.MissedRuns;
import dev.flushpoint.operator.kube.Events.EventDraft;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides a schedule's next step from its status, its experiments and the time. It makes no API request itself.
 *
 * <p>A slot is stored as started before its experiment is created, and only the plan that stores it creates one. So an
 * operator that dies in between misses that slot, and no failover or deletion can run a slot twice.
 */
final class SchedulePlanner {
    /** The longest wait between two plans, so that a corrected clock or a lost watch delays a schedule only so long. */
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(30);
    /** Bounds the work after a long absence of the operator. */
    private static final int MOST_MISSES_COUNTED = 1_000;

    private static final int SUMMARY_LENGTH = 400;

    private final ExperimentSchedule schedule;
    private final ScheduleStatus old;
    private final ExperimentTemplate template;
    private final Observed observed;
    private final Instant now;

    // The next status, which each step adds to.
    private final List<EventDraft> events = new ArrayList<>();
    private final List<HistoryEntry> history;
    private ConditionUpdate regressed;
    private @Nullable ActiveRun active;
    private @Nullable MissedRuns missed;
    private @Nullable Instant last;
    private @Nullable Instant next;
    private @Nullable Experiment<?, ?> create;

    /**
     * What the reconciler has read.
     *
     * @param experiments those that the schedule owns. The active one must be among them if it exists.
     * @param creationError why the active experiment could not be created, if this reconcile tried to
     * @param nodeRefusal why a run would now be refused for its choice of nodes, if it would
     */
    record Observed(
            List<Experiment<?, ?>> experiments,
            @Nullable String creationError,
            boolean diagnoseOnly,
            @Nullable Termination nodeRefusal) {}

    private SchedulePlanner(ExperimentSchedule schedule, Observed observed, Instant now) {
        this.schedule = schedule;
        this.observed = observed;
        this.now = now;
        old = schedule.getStatus();
        template = new ExperimentTemplate(schedule);
        history = new ArrayList<>(old.history());
        regressed = old.condition(ConditionType.Regressed)
                .map(own -> new ConditionUpdate(ConditionType.Regressed, own.status(), own.reason(), own.message()))
                .orElse(RegressionRule.unknown(Reason.NothingToCompare, "No run has ended yet."));
        active = old.active();
        missed = old.missed();
        last = parse(old.lastScheduleTime());
    }

    static SchedulePlan plan(ExperimentSchedule schedule, Observed observed, Instant now) {
        return new SchedulePlanner(schedule, observed, now).plan();
    }

    private SchedulePlan plan() {
        Optional.ofNullable(active).ifPresent(this::follow);
        if (!history.isEmpty() && !history.getFirst().templateHash().equals(template.hash())) {
            regressed =
                    RegressionRule.unknown(Reason.NothingToCompare, "No run has ended since the template was edited.");
        }
        ConditionUpdate ready = switch (ScheduleState.of(schedule, observed.diagnoseOnly())) {
            case ScheduleState.Enabled(Slots slots) -> advance(slots);
            case ScheduleState.Disabled(ConditionUpdate why) -> why;
        };
        long generation = schedule.getMetadata().getGeneration();
        if (ready.status() == Status.False) {
            announceOnce(ready, generation);
        }
        ScheduleStatus status = new ScheduleStatus(
                generation,
                Stream.of(ready, regressed)
                        .map(each -> each.after(old.conditions(), generation, now))
                        .toList(),
                last == null ? null : last.toString(),
                next == null ? null : next.toString(),
                active,
                missed,
                history.stream()
                        .limit(schedule.getSpec().historyLimitOrDefault())
                        .toList());
        return new SchedulePlan(status, events, Optional.ofNullable(create), recorded(), expired(status), requeue());
    }

    /** Moves the active run to the history once it has ended. */
    private void follow(ActiveRun run) {
        Experiment<?, ?> experiment = observed.experiments().stream()
                .filter(each -> each.getMetadata().getName().equals(run.name())
                        && each.getKind().equals(run.kind()))
                .findFirst()
                .orElse(null);
        active = null;
        if (experiment == null && run.created()) {
            String summary = "It was deleted before its result was read.";
            addResult(new HistoryEntry(
                    run.name(),
                    run.kind(),
                    run.time(),
                    Verdict.Aborted,
                    summary,
                    null,
                    null,
                    null,
                    run.templateHash(),
                    null));
            return;
        }
        if (experiment == null) {
            String cause = requireNonNullElse(observed.creationError(), "the operator stopped at that moment");
            miss(1, run.time(), "%s could not be created: %s".formatted(run.name(), cause));
            return;
        }
        if (experiment.getStatus().verdict() == null) {
            active = new ActiveRun(run.name(), run.kind(), run.time(), run.templateHash(), true);
            return;
        }
        String summary = requireNonNullElse(experiment.getStatus().summary(), "");
        String start = summary.length() <= SUMMARY_LENGTH ? summary : summary.substring(0, SUMMARY_LENGTH) + "...";
        addResult(HistoryEntry.of(experiment, run.time(), start, run.templateHash()));
        if (experiment.getStatus().conditions().stream()
                .anyMatch(each -> each.reason().equals(Reason.DeadlinePassed.name()))) {
            miss(
                    1,
                    run.time(),
                    run.name() + " was still queued at its deadline. See 'kubectl get noderuns -l " + Names.OPEN
                            + "' for what holds the nodes");
        }
    }

    private void addResult(HistoryEntry run) {
        ConditionUpdate judged = RegressionRule.judge(run, history);
        boolean compared = judged.status() != Status.Unknown;
        boolean worse = judged.status() == Status.True;
        history.addFirst(run.withRegressed(compared ? worse : null));
        // Only a measurement can show that a regression is over.
        if (run.measured() || regressed.status() != Status.True) {
            regressed = judged;
        }
        Reason warning = switch (run.verdict()) {
            case Refused -> Reason.RunRefused;
            case Failed, Error -> Reason.RunFailed;
            case Passed, Planned, Inconclusive, Aborted -> null;
        };
        if (warning != null) {
            String message = "%s ended as %s. 'kubectl flushpoint history %s' says more."
                    .formatted(run.name(), run.verdict(), schedule.getMetadata().getName());
            events.add(new EventDraft("ended " + run.name(), true, warning.name(), message));
        }
        if (worse) {
            events.add(new EventDraft("regressed " + run.name(), true, judged.reason(), judged.message()));
        }
    }

    /** Gives up the slots that are too old, and starts the one that is due. Returns the Ready condition. */
    private ConditionUpdate advance(Slots slots) {
        Instant slot = skipMissed(slots, firstOpenSlot(slots));
        if (!slot.isAfter(now) && active == null) {
            start(slot);
            slot = slots.after(slot);
        }
        next = slot;
        Termination refusal = observed.nodeRefusal();
        if (refusal != null) {
            // The slots still start, since the nodes may be there by then, and the history then shows the gap.
            String message = Text.printable("A run would be refused. " + refusal.message());
            return new ConditionUpdate(ConditionType.Ready, Status.False, refusal.reason(), message);
        }
        String message = active != null && !slot.isAfter(now)
                ? "The run of %s waits for %s to end.".formatted(slot, active.name())
                : "The next run is at %s.".formatted(slot);
        return new ConditionUpdate(ConditionType.Ready, Status.True, Reason.Scheduled, message);
    }

    /** The oldest slot that was neither started nor missed. An edit or a resume adds no slot to the past. */
    private Instant firstOpenSlot(Slots slots) {
        Instant stored = parse(old.nextScheduleTime());
        boolean edited = old.observedGeneration() != schedule.getMetadata().getGeneration();
        if (stored != null && (!edited || !stored.isAfter(now)) && slots.contains(stored)) {
            return stored;
        }
        boolean unseen = old.observedGeneration() < 0 && schedule.getMetadata().getGeneration() == 1;
        Instant from = unseen ? Instant.parse(schedule.getMetadata().getCreationTimestamp()) : now;
        // The clock may have been set back, or a new leader's may be behind.
        return slots.after(last != null && last.isAfter(from) ? last : from);
    }

    /** A slot is missed once its deadline has passed, or the slot after it is due. Returns the first that is not. */
    private Instant skipMissed(Slots slots, Instant first) {
        Duration deadline = schedule.getSpec().startingDeadlineOrDefault();
        Instant oldest = now.minus(deadline);
        Instant slot = first;
        Instant lastMissed = first;
        int count = 0;
        while (slot.isBefore(oldest) || !slots.after(slot).isAfter(now)) {
            lastMissed = slot;
            count = Math.min(count + 1, MOST_MISSES_COUNTED);
            slot = slots.after(count == MOST_MISSES_COUNTED && slot.isBefore(oldest) ? oldest : slot);
        }
        if (count > 0) {
            String cause = active != null
                    ? active.name() + " had not ended. Leave more time between runs, or shorten the experiment"
                    : "the operator was not running or could not reach the API server, and a run may start only %s late and before the next is due"
                            .formatted(Durations.format(deadline));
            miss(count, lastMissed.toString(), cause);
        }
        return slot;
    }

    private void start(Instant slot) {
        Experiment<?, ?> experiment = template.draft(slot);
        String name = experiment.getMetadata().getName();
        create = experiment;
        last = slot;
        active = new ActiveRun(name, experiment.getKind(), slot.toString(), template.hash(), false);
        String message = "Starting the %s %s.".formatted(experiment.getKind(), name);
        events.add(new EventDraft("started " + name, false, Reason.RunStarted.name(), message));
    }

    private void miss(int count, String slot, String cause) {
        String which = count == 1
                ? "The run of %s was missed".formatted(slot)
                : "%s%d runs up to %s were missed"
                        .formatted(count == MOST_MISSES_COUNTED ? "At least " : "", count, slot);
        String message = "%s: %s.".formatted(which, cause);
        String noticed = now.truncatedTo(ChronoUnit.SECONDS).toString();
        missed = new MissedRuns((missed == null ? 0 : missed.count()) + count, slot, noticed, message);
        events.add(new EventDraft("missed " + slot, true, Reason.RunMissed.name(), message));
    }

    private void announceOnce(ConditionUpdate ready, long generation) {
        if (!old.condition(ConditionType.Ready).map(Condition::message).equals(Optional.of(ready.message()))) {
            events.add(new EventDraft(ready.reason() + generation, true, ready.reason(), ready.message()));
        }
    }

    private Stream<Experiment<?, ?>> ended() {
        return observed.experiments().stream()
                .filter(each -> each.getStatus().verdict() != null && !each.isMarkedForDeletion());
    }

    private List<Experiment<?, ?>> recorded() {
        return ended().filter(each -> each.getMetadata().getAnnotations().containsKey(Names.UNRECORDED))
                .toList();
    }

    /** Deleting an experiment would free an unrestored node's slot, which only a person may decide. */
    private List<Experiment<?, ?>> expired(ScheduleStatus status) {
        List<String> kept = status.history().stream().map(HistoryEntry::name).toList();
        return ended().filter(each -> each.getStatus().restored())
                .filter(each -> !kept.contains(each.getMetadata().getName()))
                .toList();
    }

    /** A slot that is due waits for the active run, whose end wakes the schedule by itself. */
    private Duration requeue() {
        return next != null && next.isAfter(now)
                ? Collections.min(List.of(now.until(next).plusMillis(1), LONGEST_WAIT))
                : LONGEST_WAIT;
    }

    private static @Nullable Instant parse(@Nullable String time) {
        return time == null ? null : Instant.parse(time);
    }
}
