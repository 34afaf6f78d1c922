package dev.flushpoint.agent.watch.drift;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.google.common.collect.Maps;
import dev.flushpoint.agent.Captured;
import dev.flushpoint.agent.KernelFixture;
import dev.flushpoint.agent.RepairCoordinator;
import dev.flushpoint.agent.proxy.ScriptedProxy;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.node.RepairAnswer;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.Route;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The watch and the repair on the real kernel, with rules that a real kube-proxy wrote. */
class DriftMonitorTest extends KernelFixture {
    private static final String RULES = Captured.text("nftables-ipv4.txt");
    private static final String FLUSH = "flush table ip kube-proxy";
    private static final String DELETE_ELEMENT = "delete element ip kube-proxy service-ips { 198.19.0.21 . tcp . 80 }";
    private static final String CNI = "table ip calico { chain cali-FORWARD { ip saddr 192.0.2.1 drop; }; }";

    private WatchedNode node;
    private KernelRoutes intact;

    private void start(boolean repair) {
        node = new WatchedNode(nftables(), repair, folder, DataplaneStatus.EMPTY);
        intact = node.routes();
        assertThat(node.settle()).isEqualTo("InSync");
    }

    @AfterEach
    void stop() {
        node.close();
    }

    /** Through a shell, since a child of this process would count as kube-proxy's tool. */
    private static void nft(String script) {
        TOOLS.run(List.of("sh", "-c", "nft -f - && :"), script);
    }

    private String after(String script) {
        nft(script);
        return node.settle();
    }

    /** A sync that is waiting makes every change look as if it might be kube-proxy's. */
    private void makeProxyBusy() {
        node.proxy.lastQueued = 2;
    }

    @Test
    void aFlushIsRepairedWithoutTheApiTheToolsOrACheck() {
        start(true);
        makeProxyBusy();
        node.apiStalled = true;
        assertThat(after(DELETE_ELEMENT)).isEqualTo("InSync");
        assertThat(node.questions).hasSize(1);
        KernelRoutes before = node.routes();
        node.proxy.toolsFail = true;

        nft(FLUSH);
        node.run(Duration.ofMillis(100), node.repairs());

        assertThat(node.routes()).isEqualTo(before);
    }

    @Test
    void aRepairedFlushIsAnIncidentAndForcesNoResync() {
        start(true);

        assertThat(after(FLUSH)).isEqualTo("InSync");
        node.run(Duration.ofSeconds(10), node.checks(), node.resyncs());

        assertThat(node.routes()).isEqualTo(intact);
        assertThat(node.state.incidents())
                .extracting(Incident::cause, Incident::endedBy)
                .containsExactly(tuple(Incident.Cause.RulesLost, Incident.EndedBy.Repair));
        assertThat(node.incident().describe()).doesNotContain("restart it");
        assertThat(node.cluster.writes).isEmpty();
        assertThat(node.metrics.counter("flushpoint.repairs").count()).isEqualTo(1);
    }

    @Test
    void aLossWhileKubeProxyIsIdleNeedsNoWordFromTheApi() {
        start(false);
        node.apiStalled = true;
        assertThat(after(DELETE_ELEMENT)).isEqualTo("RulesLost");
    }

    @Test
    void aDeletedElementComesBackOnceTheApiHasConfirmedItsLoss() {
        start(true);
        makeProxyBusy();
        node.apiStalled = true;
        after(DELETE_ELEMENT);
        assertThat(node.routes()).isNotEqualTo(intact);

        node.apiStalled = false;
        node.settle();

        assertThat(node.routes()).isEqualTo(intact);
    }

    @Test
    void aChangedRuleIsOverwrittenOnlyIfTheCacheIsCurrent() {
        start(true);
        node.cluster.leaseIsFree = false;
        node.apiStalled = true;
        nft("flush ruleset\n" + RULES.replace("dnat to 198.18.0.1:6443", "dnat to 198.18.0.9:6443"));
        assertThat(node.settle()).isEqualTo("RulesLost");
        node.step(node.resyncs());
        assertThat(node.routes()).isNotEqualTo(intact);

        node.apiStalled = false;
        node.step(node.resyncs());

        assertThat(node.routes()).isEqualTo(intact);
    }

    /** Calls for one backend of every Service that the kernel does not have. */
    private void changeTheApi() {
        long changedAt = node.proxy.clock.now();
        DesiredRoutes before = node.cache.table().orElseThrow();
        Set<InetSocketAddress> other = Set.of(Frontend.backend("198.18.210.99:80"));
        node.cache.changedSince = time -> time - changedAt <= 0;
        node.cache.set(new DesiredRoutes(
                Maps.transformValues(before.routes(), _ -> new Route("shop/web", other, other, false)),
                before.clusterIps(),
                List.of(),
                before.endpoints()));
    }

    private String reasonAfter(int seconds) {
        node.run(Duration.ofSeconds(seconds), node.checks());
        return node.settle();
    }

    @Test
    void aKubeProxyThatHasNotHeardOfAChangeHasStalled() {
        start(false);
        changeTheApi();
        assertThat(reasonAfter(7)).isEqualTo("ProxyStalled");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aKubeProxyThatHasHeardOfAChangeSinceTheLastScrapeGetsAWholePeriod(boolean duringASync) {
        start(false);
        changeTheApi();
        node.proxy.onScrape = () -> {
            node.proxy.lastQueued = Instant.now().getEpochSecond();
            node.proxy.lastSynced = node.proxy.lastQueued + (duringASync ? 1 : -1);
        };

        assertThat(reasonAfter(11)).isEqualTo("InSync");
        assertThat(reasonAfter(7)).isEqualTo("ProxyStalled");
    }

    @Test
    void aFailedReadingKeepsItsUrgency() {
        start(false);
        node.proxy.toolsFail = true;
        assertThat(after("insert rule ip kube-proxy services ip daddr 198.19.0.21 drop"))
                .isEqualTo("NotChecked");

        node.proxy.toolsFail = false;
        node.step(node.checks());

        assertThat(node.state.conditions().getFirst().reason()).isEqualTo("RulesLost");
    }

    @Test
    void aRequestIsAnsweredByTheNextStepHoweverLongTheLossHasLasted() {
        start(false);
        after(FLUSH);
        for (int i = 0; i < 20; i++) {
            after("add element ip kube-proxy cluster-ips { 198.19.7.%d }".formatted(i));
        }

        node.monitor.requestRepair("now");
        node.step(node.checks());

        assertThat(node.state.repair().message()).contains("has put back");
        assertThat(node.routes()).isEqualTo(intact);
    }

    @Test
    void aRepairWithNoCopySaysThatItWroteNothing() {
        ScriptedProxy proxy = nftables();
        node = new WatchedNode(proxy, false, folder, DataplaneStatus.EMPTY);
        assertThat(after(FLUSH)).isEqualTo("RulesLost");

        node.monitor.requestRepair("now");
        node.settle();

        assertThat(node.state.repair().message()).contains("has written nothing");
        assertThat(node.coordinator.repairedSince(0)).isFalse();
    }

    @ParameterizedTest
    @CsvSource({"2020-01-01T00:00:00Z, true, Refused", "by-hand, false, NotNeeded"})
    void anOldOrNeedlessRequestToRepairChangesNothing(String request, boolean lost, RepairAnswer.Outcome outcome) {
        start(false);
        after(lost ? FLUSH : "");
        KernelRoutes before = node.routes();

        node.monitor.requestRepair(request);
        node.settle();

        assertThat(node.state.repair())
                .extracting(RepairAnswer::request, RepairAnswer::outcome)
                .containsExactly(request, outcome);
        assertThat(node.routes()).isEqualTo(before);
    }

    @Test
    void aSecondLossIsSeenWhileTheFirstOnesEndIsStillUnattributed() {
        start(false);
        assertThat(after(FLUSH)).isEqualTo("RulesLost");
        makeProxyBusy();
        assertThat(after("flush ruleset\n" + RULES)).isEqualTo("InSync");
        assertThat(node.incident().endedBy()).isNull();

        assertThat(after(FLUSH)).isEqualTo("RulesLost");
        node.proxy.syncs++;
        node.settle();

        assertThat(node.state.incidents())
                .extracting(Incident::endedBy)
                .containsExactly(null, Incident.EndedBy.KubeProxy);
    }

    @ParameterizedTest
    @CsvSource({"false, RulesLost", "true, InSync"})
    void theRepairLeavesAnExperimentsFaultAloneUnlessItIsTested(boolean tested, String reason) {
        start(true);
        node.coordinator.hold(new RepairCoordinator.Experiment("drill", true, (_, _) -> true, tested, _ -> {}));

        TOOLS.run("nft", FLUSH);
        node.monitor.requestRepair(tested ? null : "now");

        assertThat(node.settle()).isEqualTo(reason);

        assertThat(node.incident().experiment()).isEqualTo("drill");
        assertThat(node.routes().equals(intact)).isEqualTo(tested);
    }

    @Test
    void aLossThatTheExperimentDoesNotExplainIsRepairedAndEndsIt() {
        start(true);
        List<String> losses = new ArrayList<>();
        node.coordinator.hold(new RepairCoordinator.Experiment("drill", true, (_, _) -> false, false, losses::add));

        after(FLUSH);

        assertThat(node.routes()).isEqualTo(intact);
        assertThat(node.incident().experiment()).isNull();
        assertThat(losses).singleElement().asString().contains("hook");
    }

    @Test
    void anIncidentStaysOpenUntilTheCnisRulesAndTheTrafficAreBack() {
        start(true);
        after(CNI);

        assertThat(after("flush ruleset")).isEqualTo("RulesLost");
        assertThat(node.routes()).isEqualTo(intact);
        assertThat(node.incident().otherOwners()).containsExactly("Calico, the CNI");
        assertThat(node.incident().describe()).contains("not enforced", "Calico's Felix on that node, and restart it");

        nft(CNI);
        node.probesFail = true;
        node.run(Duration.ofMinutes(1), node.checks());
        assertThat(node.incident().endedAt()).isNull();

        node.probesFail = false;
        node.run(Duration.ofSeconds(15), node.checks());
        assertThat(node.incident().endedBy()).isEqualTo(Incident.EndedBy.PartlyRepaired);
    }

    @Test
    void aFirewallThatReloadsItsOwnRulesIsNoOtherOwner() {
        String firewall = "table inet filter { chain input { tcp dport 22 accept; }; }";
        start(true);
        after(firewall);

        after("flush ruleset\n" + firewall);

        assertThat(node.incident().otherOwners()).isEmpty();
        assertThat(node.incident().endedBy()).isEqualTo(Incident.EndedBy.Repair);
    }
}
