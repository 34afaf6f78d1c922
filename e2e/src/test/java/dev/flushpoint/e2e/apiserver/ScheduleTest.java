package dev.flushpoint.e2e.apiserver;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.schedule.HistoryEntry;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Plugin;
import dev.flushpoint.e2e.lab.Schedule;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A schedule's schema, and its way through the real operator. {@code slow.ScheduleTest} waits for real slots. */
@Tag("api")
@ExtendWith(SimulatedCluster.class)
class ScheduleTest {
    private static final String FLUSH =
            "ruleFlush: {nodes: {names: [worker-iptables]}, flush: Rules, recoverWithin: 100ms, maxOutage: 200ms%s}";

    private static Schedule yearly(String name, String moreOfTheFlush) {
        return Schedule.apply(name, "schedule: '@yearly', template: {%s}".formatted(FLUSH.formatted(moreOfTheFlush)));
    }

    private static List<String> experiments(Schedule schedule) {
        String selector = Names.SCHEDULE + "=" + schedule.name();
        return Lab.kubectl("get", "rfe,ctp", "-l", selector, "-o", "name")
                .ok()
                .lines()
                .map(line -> line.replaceFirst(".*/", ""))
                .toList();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
        schedule: '17 3 * *', template: {%s}                             | must be five fields
        schedule: 'TZ=UTC 17 3 * *', template: {%s}                      | a time zone goes in spec.timeZone
        schedule: '17 24 * * *', template: {%s}                          | the hour, which is field 2
        schedule: '*/0 * * * *', template: {%s}                          | the minute, which is field 1
        schedule: '@daily', timeZone: Europe/Berlim, template: {%s}      | unknown time zone Europe/Berlim
        schedule: '@daily', template: {}                                 | give exactly one of conntrackPressure,
        schedule: '@daily', template: {%s, proxyOutage: {nodes: {names: [a]}, action: Kill}} | give exactly one of
        schedule: '@daily', template: {ruleFlush: {nodes: {names: [a]}, flush: Rules, abort: true}} | set spec.suspend
        schedule: '@daily', template: {ruleFlush: {nodes: {names: [a]}, flush: Rules, baseline: soon}} | must be a duration
        schedule: '0,30 1-5/2 ? jan-JUN Mon', timeZone: Asia/Tokyo, template: {%s} | created
        """)
    void theApiServerNamesWhatIsWrong(String spec, String answer) {
        String yaml = Schedule.yaml("checked", spec.replace("%s", FLUSH.formatted("")));

        assertThat(Lab.kubectlWith(yaml, "create", "--dry-run=server", "-f", "-")
                        .output())
                .contains(answer);
    }

    @Test
    void theHistoryOutlivesExperimentsThatAreDeletedAtOnce() {
        try (Schedule schedule = yearly("brief", ", ttlAfterFinished: 0s")) {
            schedule.makeDue(5);
            schedule.awaitResults(1);
            schedule.makeDue(3);
            HistoryEntry second = schedule.awaitResults(2);
            Lab.eventually(() -> assertThat(experiments(schedule)).isEmpty());

            assertThat(schedule.status().history())
                    .extracting(HistoryEntry::verdict)
                    .containsOnly(Verdict.Failed);
            assertThat(second.figure().value()).isEqualTo(200);
            assertThat(second.proxy().describe()).isEqualTo("kube-proxy 1.34.3 (nftables)");
            assertThat(schedule.status().active()).isNull();
            assertThat(Lab.kubectl("get", "exs").ok()).containsPattern("brief .* Scheduled +Failed +False");
        }
    }

    @Test
    void anEditedTemplateStartsANewComparisonAndOldExperimentsArePruned() {
        try (Schedule schedule = yearly("edited", "")) {
            schedule.makeDue(5);
            schedule.awaitResults(1);
            schedule.edit(
                    "template: {ruleFlush: null, conntrackPressure: {nodes: {names: [worker-iptables]}, fillPercent: 50, duration: 1s}}");
            schedule.makeDue(3);
            HistoryEntry pressure = schedule.awaitResults(2);
            assertThat(pressure.figure().name()).isEqualTo("failed");
            assertThat(pressure.proxy().version()).isEqualTo("1.34.3");
            assertThat(schedule.condition(ConditionType.Regressed).status()).isEqualTo(Condition.Status.Unknown);

            schedule.edit("historyLimit: 1");

            Lab.eventually(() -> assertThat(experiments(schedule)).containsExactly(pressure.name()));
        }
    }

    @Test
    void aSlotPastItsDeadlineIsMissedAndAnImpossibleDateIsNotReady() {
        try (Schedule schedule = yearly("late", "")) {
            schedule.makeDue(11);
            Lab.eventually(
                    () -> assertThat(Lab.kubectl("describe", "exs", "late").ok())
                            .containsPattern("Warning +RunMissed .* was missed"));
            assertThat(experiments(schedule)).isEmpty();

            schedule.edit("schedule: '0 0 30 2 *'");

            assertThat(schedule.condition(ConditionType.Ready).reason()).isEqualTo("InvalidSchedule");
        }
    }

    @Test
    void theUninstallHookEndsTheActiveRunAndStopsTheScheduleUntilItIsResumed() {
        try (Schedule schedule = yearly("stopped", "")) {
            schedule.edit("template: {ruleFlush: {maxOutage: 2m}}");
            schedule.makeDue(5);
            Lab.eventually(() -> assertThat(experiments(schedule)).hasSize(1));

            assertThat(SimulatedCluster.operator().runUninstallHook().ok()).contains("No fault is in place");

            assertThat(schedule.awaitResults(1).verdict()).isEqualTo(Verdict.Aborted);
            assertThat(schedule.condition(ConditionType.Ready).reason()).isEqualTo("Uninstalled");
            Lab.kubectl("annotate", "exs", "stopped", Names.ABORT + "-").ok();
            Lab.eventually(
                    () -> assertThat(schedule.status().nextScheduleTime()).isNotNull());
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        ruleFlush: {flush: Rules, nodes: {names: [worker-iptabels]}}                                      | NodeNotFound
        ruleFlush: {flush: Rules, nodes: {names: [control]}}                                              | NodeNotOptedIn
        ruleFlush: {flush: Rules, nodes: {names: [worker-iptables]}, witness: absent}                     | NodeNotFound
        ruleFlush: {flush: Rules, nodes: {selector: {matchLabels: {kubernetes.io/os: linux}}, count: 3}}  | NotEnoughNodes
        ruleFlush: {flush: Rules, nodes: {selector: {matchLabels: {kubernetes.io/os: linux}}, count: 2}}  | Scheduled
        serviceChurn: {nodes: {names: [control]}}                                                         | Scheduled
        """)
    void itIsReadyOnlyIfItsNodesWouldTakeARun(String template, String reason) {
        try (Schedule schedule = Schedule.apply("nodes", "schedule: '@yearly', template: {%s}".formatted(template))) {
            Lab.eventually(() -> assertThat(schedule.condition(ConditionType.Ready))
                    .extracting(Condition::reason, Condition::status)
                    .containsExactly(reason, Condition.Status.of(reason.equals("Scheduled"))));
        }
    }

    @Test
    void aRefusedRunIsAWarningAndThePluginGivesItsCause() {
        try (Schedule schedule = Schedule.apply(
                "refused", "schedule: '@yearly', template: {ruleFlush: {flush: Rules, nodes: {names: [control]}}}")) {
            schedule.makeDue(5);
            String run = schedule.awaitResults(1).name();

            assertThat(Plugin.exits(0, "history refused"))
                    .containsPattern(run + ": Refused. .*control has not opted in");
            assertThat(Plugin.exits(1, "doctor"))
                    .containsPattern("Schedules +problem +refused: .*control has not opted in");
            Lab.eventually(
                    () -> assertThat(Lab.kubectl("describe", "exs", "refused").ok())
                            .containsPattern("Warning +RunRefused .*" + run));
        }
    }
}
