package dev.flushpoint.operator.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.Condition.Status;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.RuleFlushExperiment;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.api.schedule.HistoryEntry;
import dev.flushpoint.operator.kube.Events.EventDraft;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** When a schedule starts a run, and what it keeps of it. Unless edited, it runs at 03:00 each day. */
class SchedulePlannerTest extends SchedulePlannerFixture {
    private static final String RESULT = "outageMillis: 900, proxy: {mode: iptables, version: 1.34.3, source: configz}";

    @Test
    void aSlotStartsOneExperimentFromTheTemplate() {
        assertThat(reconcileAt("2026-01-01T02:59:50Z").requeue()).isEqualTo(Duration.ofMillis(10_001));
        assertThat(started).isEmpty();

        reconcileAt("2026-01-01T03:00:00Z");
        reconcileAt("2026-01-01T03:00:01Z");

        assertThat(experiments).singleElement().isInstanceOfSatisfying(RuleFlushExperiment.class, experiment -> {
            assertThat(experiment.getMetadata().getName()).isEqualTo("nightly-20260101-0300");
            assertThat(experiment.getSpec().flush()).isEqualTo(FlushKind.Everything);
            assertThat(experiment.hasOwnerReferenceFor(schedule)).isTrue();
            assertThat(experiment.getMetadata().getAnnotations()).containsEntry(Names.START_BY, "2026-01-01T03:10:00Z");
        });
        assertThat(status().nextScheduleTime()).isEqualTo("2026-01-02T03:00:00Z");
    }

    @Test
    void theLongestNameStillGivesAValidExperiment() {
        schedule.getMetadata().setName("a".repeat(253));
        reconcileAt("2026-01-01T03:00:00Z");

        assertThat(experiments.getFirst().getMetadata().getName())
                .hasSizeLessThan(253)
                .matches(Names::valid);
        assertThat(experiments.getFirst().getMetadata().getLabels().get(Names.SCHEDULE))
                .hasSizeLessThan(64);
    }

    @Test
    void theResultOutlivesItsExperimentAndTheSlotDoesNotRunAgain() {
        reconcileAt("2026-01-01T03:00:00Z");
        assertThat(reconcile().recorded()).isEmpty();
        end(Verdict.Passed, RESULT);
        assertThat(reconcile().recorded()).isEqualTo(experiments);
        experiments.clear();
        reconcileAt("2026-01-01T03:01:00Z");

        assertThat(started).hasSize(1);
        assertThat(status().history()).singleElement().satisfies(run -> {
            assertThat(run.time()).isEqualTo("2026-01-01T03:00:00Z");
            assertThat(run.verdict()).isEqualTo(Verdict.Passed);
            assertThat(run.figure().value()).isEqualTo(900);
            assertThat(run.proxy().describe()).isEqualTo("kube-proxy 1.34.3 (iptables)");
        });
    }

    @Test
    void anExperimentThatIsDeletedWhileItRunsIsAbortedAndNotCreatedAgain() {
        reconcileAt("2026-01-01T03:00:00Z");
        experiments.clear();
        reconcile();

        assertThat(started).hasSize(1);
        assertThat(status().history()).extracting(HistoryEntry::verdict).containsExactly(Verdict.Aborted);
    }

    @Test
    void aNewLeaderFollowsTheExperimentThatTheOldOneCreated() {
        now = Instant.parse("2026-01-01T03:00:00Z");
        experiments.add(store(null).create().orElseThrow());

        assertThat(reconcile().create()).isEmpty();
        assertThat(status().active().created()).isTrue();
        assertThat(status().missed()).isNull();
    }

    @ParameterizedTest
    @CsvSource({", the operator stopped", "a policy denied it, a policy denied it"})
    void aSlotThatWasStoredAndHasNoExperimentIsMissed(String creationError, String cause) {
        now = Instant.parse("2026-01-01T03:00:00Z");
        assertThat(store(null).create()).isPresent();

        assertThat(store(creationError).create()).isEmpty();
        assertThat(status().active()).isNull();
        assertThat(status().missed().message()).contains("nightly-20260101-0300 could not be created", cause);
    }

    @Test
    void aClockThatIsSetBackRepeatsNoSlot() {
        run(Verdict.Passed, RESULT);
        edit("historyLimit: 5");
        reconcileAt("2026-01-01T02:59:00Z");
        reconcileAt("2026-01-01T03:00:00Z");

        assertThat(started).hasSize(1);
    }

    @ParameterizedTest
    @CsvSource({"2026-01-01T03:10:00Z, 1, 0", "2026-01-01T03:10:01Z, 0, 1", "2026-01-03T12:00:00Z, 0, 3"})
    void aSlotStartsUntilItsDeadlineAndIsThenMissedOnce(String back, int runs, int misses) {
        reconcile();
        SchedulePlan plan = reconcileAt(back);
        reconcile();

        assertThat(started).hasSize(runs);
        assertThat(status().missed() == null ? 0 : status().missed().count()).isEqualTo(misses);
        assertThat(plan.events()).extracting(EventDraft::reason).containsExactly(runs > 0 ? "RunStarted" : "RunMissed");
    }

    @ParameterizedTest
    @CsvSource({"2026-01-01T00:04:10Z, 2026-01-01T00:04:00Z, 3", "2036-01-01T00:00:10Z, 2036-01-01T00:00:00Z, 1000"})
    void ofSeveralDueSlotsOnlyTheNewestRuns(String back, String slot, int misses) {
        edit("schedule: '* * * * *'");
        reconcile();
        reconcileAt(back);

        assertThat(started).containsExactly(slot);
        assertThat(status().missed().count()).isEqualTo(misses);
    }

    @Test
    void aSlotWaitsForTheActiveRunAndIsMissedIfThatTakesTooLong() {
        edit("schedule: '*/5 * * * *', startingDeadline: 1m");
        reconcile();
        reconcileAt("2026-01-01T00:05:00Z");
        reconcileAt("2026-01-01T00:10:00Z");
        assertThat(condition(ConditionType.Ready).message()).contains("waits for nightly-20260101-0005");
        reconcileAt("2026-01-01T00:11:01Z");
        assertThat(status().missed().message()).contains("00:10:00Z was missed: nightly-20260101-0005 had not ended");
        reconcileAt("2026-01-01T00:15:00Z");
        assertThat(started).hasSize(1);

        end(Verdict.Passed, RESULT);
        reconcileAt("2026-01-01T00:15:30Z");

        assertThat(started).containsExactly("2026-01-01T00:05:00Z", "2026-01-01T00:15:00Z");
    }

    @Test
    void anExperimentThatWasQueuedPastItsDeadlineCountsAsMissed() {
        reconcileAt("2026-01-01T03:00:00Z");
        end(Verdict.Refused, "", new ConditionUpdate(ConditionType.Accepted, Status.False, Reason.DeadlinePassed, ""));
        reconcile();

        assertThat(status().missed().message()).contains("was still queued");
    }

    @Test
    void slotsOfASuspendedScheduleAreNeitherRunLaterNorMissed() {
        reconcileAt("2026-01-01T03:00:00Z");
        edit("suspend: true");
        end(Verdict.Passed, RESULT);
        reconcileAt("2026-01-02T03:00:00Z");
        assertThat(condition(ConditionType.Ready).reason()).isEqualTo("Suspended");
        assertThat(status().history()).hasSize(1);

        edit("suspend: false");
        reconcileAt("2026-01-02T03:01:00Z");

        assertThat(started).hasSize(1);
        assertThat(status().missed()).isNull();
        assertThat(status().nextScheduleTime()).isEqualTo("2026-01-03T03:00:00Z");
    }

    @Test
    void anEditedLineAddsNoSlotToThePastAndAnotherEditDropsNone() {
        reconcile();
        edit("schedule: '0 * * * *'");
        reconcileAt("2026-01-01T01:01:00Z");
        assertThat(status().nextScheduleTime()).isEqualTo("2026-01-01T02:00:00Z");

        edit("historyLimit: 5");
        reconcileAt("2026-01-01T02:01:00Z");

        assertThat(started).containsExactly("2026-01-01T02:00:00Z");
    }

    @Test
    void experimentsLeaveWithTheirHistoryUnlessANodeIsNotKnownToBeClean() {
        edit("historyLimit: 2");
        reconcile();
        reconcileAt("2026-01-01T03:00:00Z");
        end(Verdict.Error, "", new ConditionUpdate(ConditionType.Restored, Status.Unknown, Reason.AgentLost, ""));
        for (int day = 2; day <= 4; day++) {
            run(Verdict.Passed, RESULT);
        }

        assertThat(status().history())
                .extracting(HistoryEntry::name)
                .containsExactly("nightly-20260104-0300", "nightly-20260103-0300");
        assertThat(experiments)
                .extracting((Experiment<?, ?> each) -> each.getMetadata().getName())
                .containsExactly("nightly-20260101-0300", "nightly-20260103-0300", "nightly-20260104-0300");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
        schedule: '0 3 30 2 *'  | InvalidSchedule | none of its months has such a day. Correct spec.schedule
        timeZone: Europe/Berlim | InvalidTimeZone | no time zone 'Europe/Berlim'. Set spec.timeZone
        """)
    void aBadSpecIsNotReadyAndSaysWhy(String field, String reason, String message) {
        edit(field);
        assertNotReady(reason, message);
    }

    @Test
    void anInstallThatOnlyDiagnosesStartsNothing() {
        diagnoseOnly = true;
        assertNotReady("DiagnoseOnly", "diagnoseOnly=false");
    }

    @Test
    void aScheduleThatAnUninstallStoppedStartsNothing() {
        schedule.getMetadata().getAnnotations().put(Names.ABORT, Reason.Uninstalled.name());
        assertNotReady("Uninstalled", "kubectl annotate experimentschedule nightly flushpoint.dev/abort-");
    }

    private void assertNotReady(String reason, String message) {
        assertThat(reconcile().events()).extracting(EventDraft::reason).containsExactly(reason);
        assertThat(reconcileAt("2026-01-01T03:00:00Z").events()).isEmpty();
        assertThat(started).isEmpty();
        assertThat(condition(ConditionType.Ready).status()).isEqualTo(Status.False);
        assertThat(condition(ConditionType.Ready).message()).contains(message);
    }

    /** In 2026 Berlin skips 02:00 to 03:00 on 29 March, and repeats that hour on 25 October. Both at 01:00 UTC. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        Europe/Berlin       | 17 3 * * *    | 03-28T00:00 | 03-28T02:17 03-29T01:17 03-30T01:17
        Europe/Berlin       | 30 2 * * *    | 03-28T00:00 | 03-28T01:30 03-29T01:00 03-30T00:30
        Europe/Berlin       | 0,30 2,3 * * *| 03-29T00:00 | 03-29T01:00 03-29T01:30 03-30T00:00
        Europe/Berlin       | 30 * * * *    | 03-29T00:00 | 03-29T00:30 03-29T01:30 03-29T02:30
        Europe/Berlin       | 30 2 * * *    | 10-24T00:00 | 10-24T00:30 10-25T00:30 10-26T01:30
        Europe/Berlin       | 30 2 * * *    | 10-25T01:10 | 10-26T01:30
        Europe/Berlin       | */30 * * * *  | 10-25T00:10 | 10-25T00:30 10-25T01:00 10-25T01:30 10-25T02:00
        Europe/Berlin       | 0 * 1 7 *     | 01-02T00:00 | 06-30T22:00 06-30T23:00
        America/Santiago    | @daily        | 09-05T00:00 | 09-05T04:00 09-06T04:00 09-07T03:00
        Australia/Lord_Howe | 45 1 * * *    | 04-03T00:00 | 04-03T14:45 04-04T14:45 04-05T15:15
        """)
    void aClockChangeNeitherDropsNorDoublesARun(String zone, String line, String from, String slots) {
        edit("schedule: '%s', timeZone: %s".formatted(line, zone));
        now = Instant.parse("2026-" + from + ":00Z");
        List<String> expected =
                List.of(slots.replaceAll("(\\S+)", "2026-$1:00Z").split(" "));

        expected.forEach(_ -> run(Verdict.Passed, RESULT));

        assertThat(started).isEqualTo(expected);
        assertThat(status().missed()).isNull();
    }

    @Test
    void itIsNotReadyWhileItsNodesWouldRefuseARun() {
        nodeRefusal = Termination.of(Termination.Kind.Refused, Reason.NodeNotOptedIn, Names.notOptedIn("a"));

        assertThat(reconcile().events()).extracting(EventDraft::reason).containsExactly("NodeNotOptedIn");
        assertThat(condition(ConditionType.Ready).status()).isEqualTo(Condition.Status.False);
        assertThat(condition(ConditionType.Ready).message()).contains("kubectl label node a");

        nodeRefusal = null;
        reconcile();
        assertThat(condition(ConditionType.Ready).status()).isEqualTo(Condition.Status.True);
    }

    @ParameterizedTest
    @CsvSource({"Refused, RunRefused", "Failed, RunFailed", "Error, RunFailed", "Passed,", "Aborted,"})
    void aRefusedOrFailedRunIsAWarning(Verdict verdict, String reason) {
        reconcile();
        reconcileAt("2026-01-01T03:00:00Z");
        end(verdict, "");

        assertThat(reconcile().events())
                .allMatch(event -> event.warning()
                        && event.message().contains(verdict.name())
                        && !event.message().contains("It ended."))
                .extracting(EventDraft::reason)
                .isEqualTo(Stream.ofNullable(reason).toList());
    }
}
