package dev.flushpoint.agent.watch.drift;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Range;
import dev.flushpoint.agent.Captured;
import dev.flushpoint.agent.proxy.ScriptedCache;
import dev.flushpoint.agent.watch.drift.DriftClassifier.Comparison;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.nftables.Nftables;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.KernelRoute;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.Route;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class DriftClassifierTest {
    private static final Duration GRACE = Duration.ofSeconds(4);
    private static final Frontend WEB = Captured.tcp("198.19.0.20", 80);
    private static final InetSocketAddress A = Frontend.backend("198.18.210.1:80");
    private static final InetSocketAddress B = Frontend.backend("198.18.210.2:80");
    private static final InetSocketAddress C = Frontend.backend("198.18.210.3:80");

    private final long origin = System.nanoTime();
    private final DriftClassifier classifier = new DriftClassifier(origin, 0);
    private final ScriptedCache api = new ScriptedCache();
    private boolean confirms = true;
    private boolean chainsLost;
    private Duration readingTime = Duration.ZERO;

    @Test
    void aRuleThatRejectsDoesNotFitTheTimeBeforeItsServiceExisted() {
        KernelRoutes kernel = new Nftables(null, IpFamily.IPv4)
                .load(Captured.text("nftables-ipv4.txt"))
                .table(Captured.SETTINGS);

        assertThat(Route.accepts(null, Captured.tcp("198.19.0.22", 80), kernel)).isFalse();
        assertThat(Route.accepts(null, Captured.tcp("198.19.0.222", 80), kernel))
                .isTrue();
    }

    private List<Incident.Cause> at(
            int second, Set<InetSocketAddress> wanted, Set<InetSocketAddress> kernel, String... missingHooks) {
        KernelRoutes table = new KernelRoutes(
                IpFamily.IPv4,
                Captured.SETTINGS,
                kernel.isEmpty() ? Map.of() : Map.of(WEB, new KernelRoute(kernel, Map.of(), null)),
                Stream.of(missingHooks)
                        .map(hook -> new KernelRoutes.Hook(hook, true))
                        .toList(),
                List.of());
        long time = time(second);
        classifier.update(
                new Comparison(
                        time,
                        time + readingTime.toNanos(),
                        Range.singleton(0L),
                        chainsLost,
                        Map.of(IpFamily.IPv4, table),
                        new DesiredRoutes(
                                        wanted == null
                                                ? Map.of()
                                                : Map.of(WEB, new Route("shop/web", wanted, wanted, false)),
                                        Set.of(),
                                        List.of(),
                                        2)
                                .differences(table)),
                api,
                GRACE);
        classifier.confirmStalls(api, GRACE);
        classifier.confirm(_ -> confirms);
        return classifier.confirmed().stream()
                .map(DriftClassifier.PendingDifference::cause)
                .toList();
    }

    @BeforeEach
    void startSound() {
        assertThat(at(0, Set.of(A, B), Set.of(A, B))).isEmpty();
    }

    @Test
    void aQuietServicesLossIsProvenAtOnce() {
        assertThat(at(1, Set.of(A, B), Set.of(A))).containsExactly(Incident.Cause.RulesLost);
    }

    @Test
    void aKernelAheadOfTheAgentsCopyIsNoLoss() {
        confirms = false;
        assertThat(at(1, Set.of(A, B), Set.of(A))).isEmpty();
        assertThat(at(2, Set.of(A), Set.of(A))).isEmpty();
        assertThat(classifier.undecided()).isEmpty();
    }

    @Test
    void aChangeThatIsNeverWrittenIsAStallEvenWhileTheServiceKeepsChanging() {
        api.changedSince = _ -> true;
        assertThat(at(1, Set.of(A), Set.of(A, B))).isEmpty();
        assertThat(at(8, Set.of(A), Set.of(A, B))).isEmpty();
        assertThat(at(9, Set.of(A), Set.of(A, B))).containsExactly(Incident.Cause.ProxyStalled);
    }

    @Test
    void aStallStaysProvenWhenTheServiceChangesAgain() {
        assertThat(at(1, Set.of(A), Set.of(A, B))).containsExactly(Incident.Cause.ProxyStalled);
        api.changedSince = _ -> true;
        assertThat(at(2, Set.of(B), Set.of(A, B))).containsExactly(Incident.Cause.ProxyStalled);
        assertThat(at(3, Set.of(A), Set.of(B)))
                .as("kube-proxy has written since")
                .isEmpty();
    }

    @Test
    void withoutTheApiOnlyHooksAndTotalLossCount() {
        confirms = false;
        api.following = false;
        assertThat(at(1, Set.of(A, B), Set.of(A))).isEmpty();
        assertThat(at(60, Set.of(A, B), Set.of(A))).isEmpty();
        assertThat(at(61, Set.of(A, B), Set.of(A, B), "nat OUTPUT")).containsExactly(Incident.Cause.RulesLost);
        assertThat(at(62, Set.of(A, B), Set.of())).containsExactly(Incident.Cause.RulesLost);
    }

    @Test
    void aCopyThatTheApiServerContradictsProvesNothingHoweverLongItLasts() {
        confirms = false;
        assertThat(at(1, Set.of(A, B), Set.of(A))).isEmpty();
        assertThat(at(600, Set.of(A, B), Set.of(A))).isEmpty();
        assertThat(classifier.overdue()).isTrue();
    }

    @Test
    void aKubeProxyThatStopsBetweenTwoChangesHasStalled() {
        api.changedSince = _ -> true;
        history(List.of(Set.of(A, B), Set.of(A), Set.of(B)));
        assertThat(at(1, Set.of(B), Set.of(A))).isEmpty();
        assertThat(at(9, Set.of(B), Set.of(A))).containsExactly(Incident.Cause.ProxyStalled);
    }

    @Test
    void aKernelThatGoesBackToAnOlderStateHasLostRules() {
        api.changedSince = _ -> true;
        history(List.of(Set.of(A), Set.of(A, B)));
        assertThat(at(1, Set.of(A, B), Set.of(A))).isEmpty();
        assertThat(at(9, Set.of(A, B), Set.of(A))).containsExactly(Incident.Cause.RulesLost);
    }

    @Test
    void aKubeProxyThatStopsBetweenAServiceAndItsSlicesHasStalled() {
        api.changedSince = _ -> true;
        historyBefore(1, List.of(row(List.of(Set.of(A, B), Set.of(C))), row(List.of(Set.of(A), Set.of(B)))));
        assertThat(at(1, Set.of(B), Set.of(A))).isEmpty();
        assertThat(at(9, Set.of(B), Set.of(A))).containsExactly(Incident.Cause.ProxyStalled);
    }

    @Test
    void aKernelWithANewerServiceAndOlderSlicesHasLostRules() {
        api.changedSince = _ -> true;
        historyBefore(1, List.of(row(List.of(Set.of(C), Set.of(A, B))), row(List.of(Set.of(A), Set.of(B)))));
        assertThat(at(1, Set.of(B), Set.of(A))).isEmpty();
        assertThat(at(9, Set.of(B), Set.of(A))).containsExactly(Incident.Cause.RulesLost);
    }

    @Test
    void twoUpdatesInFlightWithTheSameRulesAreNoStall() {
        api.changedSince = _ -> true;
        assertThat(at(1, Set.of(A), Set.of(A, B))).isEmpty();

        historyBefore(20, List.of(row(List.of(Set.of(A), Set.of(A, B), Set.of(A, B, C)))));
        assertThat(at(20, Set.of(A, B, C), Set.of(A, B))).isEmpty();
        assertThat(at(28, Set.of(A, B, C), Set.of(A, B))).containsExactly(Incident.Cause.ProxyStalled);
    }

    @Test
    void aKernelThatWasAheadAndIsNowBehindHasLostNothing() {
        api.changedSince = _ -> true;
        assertThat(at(1, Set.of(A, B), Set.of(A))).isEmpty();

        historyBefore(20, List.of(row(List.of(Set.of(A, B), Set.of(A), Set.of(A, C)))));
        assertThat(at(20, Set.of(A, C), Set.of(A))).isEmpty();
    }

    @Test
    void twoDeletionsInFlightOfServicesWithOneAddressAreNoStall() {
        api.changedSince = _ -> true;
        assertThat(at(1, null, Set.of(A, B))).isEmpty();

        historyBefore(20, List.of(List.of(Map.of()), row(List.of(Set.of(A, B))), List.of(Map.of())));
        assertThat(at(20, null, Set.of(A, B))).isEmpty();
        assertThat(at(28, null, Set.of(A, B))).containsExactly(Incident.Cause.ProxyStalled);
    }

    @Test
    void changesThatNeverCallForTheKernelsRulesAgainDoNotHideAStall() {
        api.changedSince = _ -> true;
        assertThat(at(1, Set.of(A), Set.of(A, B))).isEmpty();

        historyBefore(20, List.of(row(List.of(Set.of(A), Set.of(C), Set.of(A, C)))));
        assertThat(at(20, Set.of(A, C), Set.of(A, B))).containsExactly(Incident.Cause.ProxyStalled);
    }

    @Test
    void aSlowComparisonDoesNotMakeAChangeOld() {
        api.changedSince = time -> time - time(10) <= 0;
        readingTime = GRACE.multipliedBy(2);
        assertThat(at(11, Set.of(A, B, C), Set.of(A, B))).isEmpty();
    }

    private long time(int second) {
        return origin + Duration.ofSeconds(second).toNanos();
    }

    private void history(List<Set<InetSocketAddress>> states) {
        historyBefore(1, List.of(row(states)));
    }

    /** The API went through these states, and reached the last just before that second. */
    private void historyBefore(int second, List<List<Map<Frontend, Route>>> states) {
        api.history = since -> since - time(second) < 0
                ? states
                : List.of(List.of(states.getLast().getLast()));
    }

    private static List<Map<Frontend, Route>> row(List<Set<InetSocketAddress>> states) {
        return states.stream()
                .map(backends -> Map.of(WEB, new Route("shop/web", backends, backends, false)))
                .toList();
    }

    @Test
    void anEmptiedChainNeedsNoConfirmation() {
        confirms = false;
        api.changedSince = _ -> true;
        chainsLost = true;
        assertThat(at(1, Set.of(A, B), Set.of(A))).containsExactly(Incident.Cause.RulesLost);
    }

    @Test
    void whatAFlushHidesIsNoStall() {
        assertThat(at(1, Set.of(), Set.of())).isEmpty();
        assertThat(at(2, Set.of(A), Set.of(), "nat OUTPUT")).containsOnly(Incident.Cause.RulesLost);
        assertThat(at(60, Set.of(A), Set.of()))
                .as("after a repair from an older dump")
                .containsExactly(Incident.Cause.RulesLost);
    }
}
