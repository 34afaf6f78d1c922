package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.pressure.PressureResult;
import dev.flushpoint.api.rollout.RolloutResult;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Command;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Outage;
import dev.flushpoint.e2e.lab.Pressure;
import dev.flushpoint.e2e.lab.Rollout;
import dev.flushpoint.e2e.lab.Services;
import dev.flushpoint.e2e.lab.TestApp;
import dev.flushpoint.e2e.lab.Watch;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Something else goes wrong during an experiment, and the result says so. */
@ExtendWith({CleanNodes.class, TestApp.class})
class DisturbanceTest {
    @Test
    void anAgentThatIsFrozenPastTheProbesLifetimeEarnsNoPass() {
        Outage outage =
                new Outage(Lab.NFTABLES, "action: Pause, duration: 15s").apply().awaitInjected();
        Lab.sleep(Duration.ofSeconds(3));
        Lab.signalAgent(Lab.NFTABLES, "STOP");
        try {
            Lab.sleep(Duration.ofSeconds(70));
        } finally {
            Lab.signalAgent(Lab.NFTABLES, "CONT");
        }
        assertThat(outage.awaitVerdict(Verdict.Inconclusive).summary()).contains("saw nothing for 1m1");
        Lab.awaitProduct();
    }

    @Test
    void aLongTimeoutDoesNotLetASecondSynSucceedInAFullTable() {
        PressureResult result = Pressure.start(
                        Lab.NFTABLES, "fillPercent: 100, duration: 5s, probes: {timeout: 2s, interval: 100ms}")
                .awaitResult(Verdict.Failed);
        assertThat(result.probes())
                .filteredOn(ProbeResult::counts)
                .allSatisfy(probe -> assertThat(probe.p99Micros()).isLessThan(1_010_000));
        assertThat(result.failed()).isGreaterThan(result.attempts() * 9 / 10);
    }

    @Test
    void backendsThatTimeOutBeforeTheRolloutAreNotBlamedOnIt() {
        TestApp.app("web", 2);
        TestApp.optIn();
        // The pod goes on serving for 6s after its eviction. Meanwhile half of all connections to the pods are lost.
        // The loss is random, since the two probes take turns, and every second SYN would always be the same probe's.
        Lab.kubectl(
                        "-n",
                        TestApp.NAMESPACE,
                        "patch",
                        "deployment/web",
                        "-p",
                        "{\"spec\":{\"template\":{\"spec\":{\"containers\":[{\"name\":\"app\",\"lifecycle\":{\"preStop\":{\"sleep\":{\"seconds\":6}}}}]}}}}")
                .ok();
        TestApp.awaitRollout("web");
        Rollout rollout =
                new Rollout(Lab.IPTABLES, "web", "action: EvictOne").apply().awaitInjected();
        Lab.on(
                        "control",
                        "nft",
                        "table ip overload { chain in { type filter hook forward priority 0; ip saddr 198.18.0.11 tcp dport 8080 tcp flags syn numgen random mod 2 0 drop; }; }")
                .ok();
        Lab.sleep(Duration.ofSeconds(3));
        Lab.on("control", "nft", "delete table ip overload").ok();
        ExperimentStatus<RolloutResult> status = rollout.awaitVerdict(Verdict.Inconclusive);
        assertThat(status.summary()).contains("own address timed out too").doesNotContain("preStop");
        assertThat(status.recommendedPatch()).isNull();
    }

    @Test
    void evictingTheOnlyPodIsTheRolloutsOwnOutage() {
        TestApp.app("web", 1);
        TestApp.optIn();
        assertThat(new Rollout(Lab.IPTABLES, "web", "action: EvictOne")
                        .apply()
                        .awaitVerdict(Verdict.Failed)
                        .summary())
                .doesNotContain("own address");
    }

    @Test
    void aRepairThatIsLateOnAStarvedNodeIsNoFinding() {
        Flush flush = Flush.start(
                        Lab.IPTABLES,
                        FlushKind.Everything,
                        "recoverWithin: 2s, maxOutage: 9s, probes: {interval: 100ms}")
                .awaitInjected();
        // Stands for a kube-proxy that gets no processor time, which real load brings about only now and then.
        Lab.signal(Lab.IPTABLES, "STOP", Lab.KUBE_PROXY);
        try {
            Command.run(
                    List.of(
                            "bash",
                            "-c",
                            "for _ in $(seq $((12 * $(nproc)))); do timeout 10 nice sh -c 'while :; do :; done' & done; wait"),
                    "");
        } finally {
            Lab.signal(Lab.IPTABLES, "CONT", Lab.KUBE_PROXY);
        }
        assertThat(flush.awaitResult(Verdict.Inconclusive).contradictsPrediction())
                .isFalse();
        assertThat(flush.status().summary()).contains("starved of processor time");
    }

    @Test
    void aRealFlushDuringAnExperimentIsRecordedAndEndsIt() {
        Watch watch = new Watch(Lab.NFTABLES).awaitInSync();
        Flush flush = Flush.start(Lab.NFTABLES, FlushKind.Service, "recoverWithin: 20s, maxOutage: 25s")
                .awaitInjected();
        Lab.sleep(Duration.ofSeconds(1));
        Instant start = Instant.now();
        int pid = watch.script("nft flush table ip kube-proxy");
        assertThat(flush.awaitVerdict(Verdict.Inconclusive).summary()).contains("something else changed the rules");
        assertThat(watch.ended(start))
                .extracting(
                        Incident::cause,
                        Incident::experiment,
                        incident -> incident.writer().pid())
                .containsExactly(Incident.Cause.RulesLost, null, pid);
    }

    @Test
    void aStoppedKubeProxyHasStalledAlsoUnderConstantChange() {
        Watch watch = new Watch(Lab.NFTABLES).awaitInSync();
        Services.create("moving", 9000);
        Instant start = Instant.now();
        try (ScheduledExecutorService changes = Executors.newSingleThreadScheduledExecutor()) {
            AtomicInteger port = new AtomicInteger(9000);
            changes.scheduleWithFixedDelay(
                    () -> Services.create("moving", port.incrementAndGet()), 0, 700, TimeUnit.MILLISECONDS);
            Lab.sleep(Duration.ofSeconds(5));
            Lab.signal(Lab.NFTABLES, "STOP", Lab.KUBE_PROXY);
            try {
                assertThat(watch.incident(start).cause()).isEqualTo(Incident.Cause.ProxyStalled);
            } finally {
                Lab.signal(Lab.NFTABLES, "CONT", Lab.KUBE_PROXY);
            }
        }
        watch.awaitInSync();
    }

    @Test
    void aPausedKubeProxyIsResumedWithNoJournalAndNoSwitch() {
        Outage outage =
                new Outage(Lab.NFTABLES, "action: Pause, duration: 60s").apply().awaitInjected();
        Lab.signal(Lab.NFTABLES, "KILL", Lab.SWITCH);
        Lab.on(Lab.NFTABLES, "truncate", "--size=40", "/run/flushpoint/journal.json")
                .ok();
        Lab.signalAgent(Lab.NFTABLES, "KILL");
        try {
            assertThat(outage.awaitVerdict(Verdict.Error).summary())
                    .contains("journal was unreadable", "The node is clean");
        } finally {
            Lab.signal(Lab.NFTABLES, "CONT", Lab.KUBE_PROXY);
        }
        Lab.awaitProduct();
    }

    @Test
    void aWritersNameCannotCarryControlCharacters() {
        Lab.runProxy();
        Watch watch = new Watch(Lab.NFTABLES).awaitInSync();
        Instant start = Instant.now();
        watch.script(
                "name=/run/$'e\\033[2Jv\\nil'; ln -sf \"$(command -v nft)\" \"$name\"; \"$name\" flush table ip kube-proxy");
        try {
            assertThat(watch.incident(start).writer().command()).isEqualTo("e [2Jv il");
        } finally {
            Lab.runProxy();
        }
    }
}
