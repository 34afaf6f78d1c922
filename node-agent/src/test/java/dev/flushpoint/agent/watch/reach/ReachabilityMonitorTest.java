package dev.flushpoint.agent.watch.reach;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.flushpoint.agent.Captured;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.node.Writer;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Route;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ReachabilityMonitorTest {
    private final ScriptedNode node = new ScriptedNode();
    private final MeterRegistry metrics = new SimpleMeterRegistry();
    private ReachabilityMonitor monitor = monitor(List.of());

    private ReachabilityMonitor monitor(List<Incident> earlier) {
        return new ReachabilityMonitor("a", node, node, earlier, metrics, node.clock);
    }

    /** Returns the reasons that the condition went through, without repeats. */
    private List<String> run(int seconds) {
        SequencedSet<String> reasons = new LinkedHashSet<>();
        for (long start = node.clock.now(); !node.clock.elapsed(Duration.ofSeconds(seconds), start); ) {
            node.clock.sleep(monitor.runOnce());
            reasons.add(monitor.state().condition().reason());
        }
        return List.copyOf(reasons);
    }

    private void drop() {
        node.podReaches = _ -> false;
        node.stoppedBy = ScriptedNode.DROP;
    }

    private void backendsDown() {
        node.podReaches = _ -> false;
        node.nodeReaches = _ -> false;
    }

    private List<Incident> incidents() {
        return monitor.state().incidents();
    }

    @BeforeEach
    void startHealthy() {
        assertThat(run(5)).containsExactly("Reachable");
    }

    @Test
    void aRuleIsTracedOnceAndItsWritersAreNamed() {
        drop();
        node.writer = new Writer("iptables", 7, null, null, null, null, null);
        assertThat(run(8)).containsExactly("Reachable", "Unreachable");
        assertThat(run(500)).containsExactly("Unreachable");
        assertThat(node.traces).isOne();
        assertThat(monitor.state().condition().message())
                .contains("`-j DROP`", "iptables (pid 7)", "On a, run `iptables -D");

        node.podReaches = _ -> true;
        node.writer = new Writer("iptables", 9, null, null, null, null, null);
        node.writtenAt = node.clock.now();
        assertThat(run(1)).containsExactly("Reachable");

        assertThat(incidents())
                .singleElement()
                .extracting(
                        Incident::code,
                        Incident::endedBy,
                        incident -> incident.undoneBy().pid())
                .containsExactly("DroppedByRule", Incident.EndedBy.Undone, 9);
        assertThat(metrics.timer("flushpoint.outage", "experiment", "false").totalTime(TimeUnit.SECONDS))
                .isBetween(505.0, 515.0);
    }

    @ParameterizedTest
    @CsvSource({"false, 3", "true, 13"})
    void aShortFailureIsNoAlarm(boolean rollout, int seconds) {
        node.changing = rollout;
        drop();
        assertThat(run(seconds)).containsExactly("Reachable");
        node.podReaches = _ -> true;
        assertThat(run(30)).containsExactly("Reachable");
        assertThat(node.traces).isZero();
    }

    @Test
    void aNewNodeIsGivenTimeAndThenReported() {
        drop();
        monitor = monitor(List.of());
        assertThat(run(40)).containsExactly("NotChecked");
        assertThat(run(10)).endsWith("Unreachable");
    }

    @Test
    void anIncidentOutlivesARestartOfTheAgent() {
        drop();
        run(10);
        List<Incident> before = incidents();
        monitor = monitor(before);
        assertThat(run(60)).endsWith("Unreachable");
        assertThat(incidents()).isEqualTo(before);
    }

    @Test
    void backendsThatAnswerNobodyAreNotThisNodesFault() {
        backendsDown();
        assertThat(run(3_600)).containsExactly("Reachable", "BackendsDown");
        assertThat(incidents()).isEmpty();
        assertThat(node.traces).isLessThan(15);
    }

    @Test
    void backendsThatOtherNodesReachAre() {
        backendsDown();
        node.peers = Reason.Reachable;
        assertThat(run(40)).containsExactly("Reachable", "BackendsDown", "Unreachable");
        assertThat(incidents().getFirst().message()).contains("although other nodes' pods do", "left node a on eth0");
    }

    @Test
    void otherNodesProveNothingIfTheyMayReachThisNodesBackend() {
        node.remote = Set.of(ScriptedNode.SECOND);
        node.podReaches = ScriptedNode.FIRST::equals;
        node.nodeReaches = ScriptedNode.FIRST::equals;
        node.peers = Reason.Reachable;
        assertThat(run(120)).containsExactly("Reachable", "BackendsDown");
    }

    @Test
    void aLocalBackendDoesNotHideThatOtherNodesAreOutOfReach() {
        node.remote = Set.of(ScriptedNode.SECOND);
        node.podReaches = ScriptedNode.FIRST::equals;
        assertThat(run(10)).containsExactly("Reachable", "Unreachable");
    }

    @Test
    void oneDeadBackendIsNoAlarm() {
        node.podReaches = ScriptedNode.SECOND::equals;
        node.nodeReaches = ScriptedNode.SECOND::equals;
        assertThat(run(120)).containsExactly("Reachable");

        node.alwaysFirst = true;
        assertThat(run(30)).endsWith("BackendsDown");
    }

    @Test
    void aSecondCauseIsNamedOnceTheFirstRuleIsGone() {
        drop();
        run(10);
        node.writer = new Writer("iptables", 9, null, null, null, null, null);
        node.writtenAt = node.clock.now();
        node.stoppedBy = Cause.of(Cause.Kind.StoppedBySysctl, "net.ipv4.ip_forward=0", "");

        assertThat(run(5)).containsExactly("Unreachable");

        assertThat(incidents())
                .extracting(Incident::code, Incident::endedBy)
                .containsExactly(tuple("StoppedBySysctl", null), tuple("DroppedByRule", Incident.EndedBy.Superseded));
    }

    @Test
    void anIncidentDoesNotEndBecauseTheBackendsLeft() {
        drop();
        run(10);
        node.backends = Set.of();
        assertThat(run(10)).containsExactly("BackendsDown");
        assertThat(incidents().getFirst().endedAt()).isNull();
    }

    @ParameterizedTest
    @CsvSource({"BlockedByPolicy, BlockedByPolicy", "Reachable, Unreachable"})
    void probesThatHaveAlwaysVanishedBlameTheNodeOnlyIfOthersWork(Reason peers, String reason) {
        node.podReaches = _ -> false;
        node.peers = peers;
        monitor = monitor(List.of());
        assertThat(run(60)).containsExactly("NotChecked", reason);
    }

    @ParameterizedTest
    @CsvSource({"BlockedByPolicy, BlockedByPolicy", "Reachable, Unreachable"})
    void probesThatBeginToVanishAtTheirOwnInterfaceBlameTheNodeOnlyIfOthersWork(Reason peers, String reason) {
        node.podReaches = _ -> false;
        node.lostAtOwnInterface = true;
        node.peers = peers;
        assertThat(run(20)).containsExactly("Reachable", "BlockedByPolicy");
        assertThat(run(40)).endsWith(reason);
    }

    @Test
    void aPolicyUnderWhichTheProbesWorkedExplainsNoLaterDrop() {
        node.denial = new ReachabilityApi.Denial("the NetworkPolicy flushpoint/deny selects it", Duration.ofHours(1));
        drop();
        assertThat(run(10)).containsExactly("Reachable", "Unreachable");
    }

    @Test
    void aFirewallsDropIsNeverAPolicy() {
        node.denial = new ReachabilityApi.Denial("the NetworkPolicy flushpoint/deny selects it", Duration.ZERO);
        drop();
        node.stoppedBy = ScriptedNode.DROP.notAPolicy();
        assertThat(run(10)).containsExactly("Reachable", "Unreachable");
    }

    @Test
    void aServiceThatDoesNotExistIsNamed() {
        node.unprobeable = "There is no Service kube-system/kube-dns";
        assertThat(run(30)).endsWith("NotChecked");
        assertThat(monitor.state().condition().message()).isEqualTo(node.unprobeable);
    }

    @Test
    void aPolicyExplainsADropButNotASysctl() {
        drop();
        node.denial = new ReachabilityApi.Denial("the NetworkPolicy flushpoint/deny selects it", Duration.ofSeconds(5));
        assertThat(run(10)).containsExactly("Reachable", "BlockedByPolicy");
        assertThat(incidents()).isEmpty();

        node.stoppedBy = Cause.of(Cause.Kind.StoppedBySysctl, "net.ipv4.ip_forward=0", "");
        assertThat(run(60)).endsWith("Unreachable");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aKnownFaultGetsNoTraceAndNoSecondIncidentUntilItIsOutlasted(boolean experiment) {
        drop();
        node.experiment = experiment ? "drill" : null;
        node.drifts = !experiment;
        assertThat(run(20)).containsExactly("Reachable", "Unreachable");
        assertThat(monitor.state().condition().message()).contains(experiment ? "experiment drill" : "RulesInSync");
        assertThat(node.traces).isZero();
        assertThat(incidents()).isEmpty();

        node.experiment = null;
        node.drifts = false;
        run(5);
        assertThat(incidents()).hasSize(1);
    }

    @Test
    void aWrongSettingCountsAlthoughTheProbesWork() {
        node.setting = Cause.of(Cause.Kind.StoppedBySysctl, "net.bridge.bridge-nf-call-iptables=0", "");
        assertThat(run(20)).containsExactly("Unreachable");
        node.setting = null;
        assertThat(run(1)).containsExactly("Reachable");
        assertThat(incidents()).singleElement().extracting(Incident::endedBy).isEqualTo(Incident.EndedBy.Undone);
    }

    @Test
    void nothingIsCalledReachableForLongWithoutAProbe() {
        node.podRuns = false;
        assertThat(run(25)).containsExactly("Reachable", "NotChecked");
        node.podRuns = true;
        node.backends = Set.of();
        assertThat(run(5)).containsExactly("BackendsDown");
    }

    @ParameterizedTest
    @CsvSource({"1, 4", "400, 4", "5000, 50"})
    void theIntervalGrowsWithTheCluster(int nodes, int seconds) {
        assertThat(ReachabilityMonitor.interval(nodes)).hasSeconds(seconds);
    }

    @ParameterizedTest
    @CsvSource({"198.18.210.4:53, 1", "169.254.169.254:53, 0", "127.0.0.1:53, 0"})
    void aServiceThatLeadsToTheNodeOrAMetadataAddressIsNotProbed(String backend, int probed) {
        Set<InetSocketAddress> backends = Set.of(Frontend.backend(backend));
        DesiredRoutes routes = new DesiredRoutes(
                Map.of(Captured.tcp("198.19.0.10", 53), new Route("kube-system/kube-dns", backends, backends, false)),
                Set.of(InetAddress.ofLiteral("198.19.0.10")),
                List.of(),
                1);
        assertThat(ProbedService.of(routes, Frontend.Protocol.TCP, Set.of())).hasSize(probed);
    }
}
