package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.awaitility.Awaitility.await;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.pressure.PressureResult;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.ConnectionHolder;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Pressure;
import dev.flushpoint.e2e.lab.Services;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Conntrack pressure. The count is kept for each network namespace, so filling a lab node leaves the host alone. */
@ExtendWith(CleanNodes.class)
class ConntrackTest {
    private static final String NODE = Lab.NFTABLES;

    @Test
    @Tag("gate")
    void aTableFullOfPinnedEntriesDropsNewConnectionsAndKeepsEveryoneElses() {
        String others =
                "for mark in 0 $((0x464c0051)); do conntrack -%s -p udp -s 203.0.113.1 -d 203.0.113.2 --sport $((1000 + mark %% 7)) --dport 9 %s 2>&1; done";
        Lab.shell(NODE, others.formatted("I", "-t 60 -u SEEN_REPLY,ASSURED -m $mark"))
                .ok();

        Pressure pressure = Pressure.start(NODE, "fillPercent: 100, duration: 4s");
        PressureResult result = pressure.awaitResult(Verdict.Failed);

        assertThat(result.peakEntries()).isCloseTo(result.limit(), within(result.limit() / 100));
        assertThat(result.failed()).isGreaterThan(result.attempts() / 2);
        assertThat(result.drops()).isGreaterThanOrEqualTo(result.failed());
        assertThat(result.heldSurvived()).isTrue();
        assertThat(result.before().failed()).isZero();
        assertThat(result.after().p50Micros()).isPositive();
        assertThat(result.after().entries()).isLessThan(result.limit() / 10);
        assertThat(pressure.condition(ConditionType.Recovered).status()).isEqualTo(Condition.Status.True);
        assertThat(Lab.shell(NODE, others.formatted("D", "")).ok()).contains("mark=0 ", "mark=" + 0x464c0051);
    }

    @Test
    void evictableEntriesMakeWay() {
        Pressure pressure =
                Pressure.start(NODE, "fillPercent: 100, duration: 4s, entries: Evictable, maxFailedPercent: 2");

        assertThat(pressure.awaitResult(Verdict.Passed).evictions()).isPositive();
        assertThat(pressure.status().summary()).contains("make way for new connections");
    }

    /** The hold is longer than an entry's timeout, so the level stays only if the agent renews. */
    @Test
    void aRampClimbsToALevelThatThenStays() throws InterruptedException {
        long level = Pressure.limit() * 80 / 100;
        Pressure pressure = Pressure.start(Lab.IPTABLES, "fillPercent: 80, ramp: 4s, duration: 22s")
                .awaitInjected();
        assertThat(Pressure.entries(Lab.IPTABLES)).isLessThan(level * 3 / 4);
        pressure.awaitLevel(Lab.IPTABLES, 80);

        Thread.sleep(Duration.ofSeconds(14));
        assertThat(Pressure.fillerEntries(Lab.IPTABLES)).isCloseTo(level, within(level / 100));

        assertThat(pressure.awaitResult(Verdict.Passed).during().entries()).isCloseTo(level, within(level / 100));
    }

    @Test
    void aWorkloadThatNeedsMoreThanTheLastHundredthFails() throws Exception {
        Pressure pressure =
                Pressure.start(NODE, "fillPercent: 99, duration: 6s").awaitLevel(NODE, 99);

        Process workload =
                ConnectionHolder.start(NODE, Services.clusterIp(Lab.ECHO), 7007, Pressure.limit() / 100 + 300);
        try {
            assertThat(pressure.awaitResult(Verdict.Failed).drops()).isPositive();
        } finally {
            workload.getOutputStream().close();
            workload.waitFor();
        }
    }

    @Test
    void theTableEmptiesByItselfUnderAFrozenAgent() {
        Pressure pressure =
                Pressure.start(NODE, "fillPercent: 100, duration: 8s").awaitLevel(NODE, 100);
        // The agent sees connections fail before it is frozen, which decides the verdict.
        Lab.sleep(Duration.ofSeconds(3));

        Lab.signalAgent(NODE, "STOP");
        try {
            await().pollInSameThread()
                    .atMost(Duration.ofSeconds(8 - 3 + 10))
                    .until(() -> Pressure.fillerEntries(NODE) == 0 && Services.answers(NODE, Lab.ECHO));
        } finally {
            Lab.signalAgent(NODE, "CONT");
        }

        pressure.awaitVerdict(Verdict.Failed);
    }

    @Test
    void abortReachesTheAgentThroughAFullTableAndAFlushWaitsItsTurn() throws InterruptedException {
        List<Integer> restarts = agentRestarts();
        Pressure pressure =
                Pressure.start(NODE, "fillPercent: 100, duration: 2m").awaitLevel(NODE, 100);
        Flush flush = Flush.start(NODE, FlushKind.Service, "recoverWithin: 200ms, maxOutage: 1s");
        Lab.eventually(() -> assertThat(flush.status().summary()).contains(NODE + " is held by " + pressure.name()));
        // Long enough for kubelet's probes of the agent to fail three times.
        Thread.sleep(Duration.ofSeconds(18));

        pressure.abort();

        assertThat(pressure.awaitResult(Verdict.Aborted).failed()).isPositive();
        assertThat(agentRestarts()).isEqualTo(restarts);
        flush.awaitVerdict(Verdict.Failed);
    }

    private static List<Integer> agentRestarts() {
        return Lab.pods("agent").stream()
                .map(pod -> pod.getStatus().getContainerStatuses().getFirst().getRestartCount())
                .toList();
    }

    @Test
    void levelsAndLengthsThatCannotWorkGetAClearAnswer() {
        Pressure.start(NODE, "fillPercent: 50, duration: 4m, ramp: 2m")
                .assertRefused(Reason.OverLimit, "ramp plus duration of 6m", "limit of 5m");
        assertThat(Lab.apply(Pressure.of(NODE, "fillPercent: 0, duration: 1s").yaml())
                        .output())
                .contains("spec.fillPercent", "greater than or equal to 1");
        assertThat(Lab.apply(Pressure.of(NODE, "fillPercent: 101, duration: 1s").yaml())
                        .output())
                .contains("spec.fillPercent", "less than or equal to 100");

        Lab.shell(
                        NODE,
                        "seq %d | sed 's/.*/-I -p udp -s 203.0.113.1 -d 203.0.113.2 --sport & --dport 9 -t 60/' | conntrack --load-file -"
                                .formatted(Pressure.limit() / 100 + 50))
                .ok();
        try {
            Pressure.start(NODE, "fillPercent: 1, duration: 1s")
                    .assertRefused(Reason.TargetBelowUse, "already holds", "Set fillPercent to");
        } finally {
            Lab.shell(NODE, "conntrack -D -s 203.0.113.1 >/dev/null").ok();
        }
    }

    @Test
    void aDryRunGivesTheTablesSizing() {
        assertThat(Pressure.start(NODE, "fillPercent: 100, duration: 10s, dryRun: true")
                        .awaitVerdict(Verdict.Planned)
                        .summary())
                .contains("loads the whole table", "leaves room for");
    }
}
