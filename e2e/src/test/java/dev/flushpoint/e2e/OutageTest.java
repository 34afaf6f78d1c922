package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.outage.OutageResult;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Kernel;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Outage;
import dev.flushpoint.e2e.lab.Services;
import dev.flushpoint.e2e.lab.Watch;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(CleanNodes.class)
class OutageTest {
    @Test
    @Tag("gate")
    void aPauseStopsOnlyWhatChangesOnNftables() {
        assertAPauseStopsOnlyWhatChanges(Lab.NFTABLES);
    }

    @Test
    void aPauseStopsOnlyWhatChangesOnIptables() {
        assertAPauseStopsOnlyWhatChanges(Lab.IPTABLES);
    }

    private static void assertAPauseStopsOnlyWhatChanges(String node) {
        Outage outage = new Outage(node, "action: Pause, duration: 4s").apply().awaitInjected();
        Lab.eventually(() -> assertThat(scratch()).hasSize(2));
        String created = scratch().stream()
                .filter(name -> name.startsWith("flushpoint-new"))
                .findFirst()
                .orElseThrow();
        assertThat(Services.answers(node, created)).isFalse();

        OutageResult result = outage.awaitResult(Verdict.Passed);
        assertThat(result.probes()).isNotEmpty().allMatch(probe -> probe.failures() == 0);
        assertThat(result)
                .extracting(
                        OutageResult::newServiceUnreachable, OutageResult::endpointStale, OutageResult::restartMillis)
                .containsExactly(true, true, null);
        assertThat(result.catchUpMillis()).isBetween(1L, 5_000L);
        assertThat(result.healthSilentMillis()).isGreaterThanOrEqualTo(4_000);
        Lab.eventually(() -> assertThat(scratch()).isEmpty());
    }

    private static List<String> scratch() {
        return Lab.API
                .services()
                .inNamespace(Lab.NAMESPACE)
                .withLabel("app.kubernetes.io/component", "scratch")
                .list()
                .getItems()
                .stream()
                .map(service -> service.getMetadata().getName())
                .toList();
    }

    @Test
    void aKilledPodsRestartIsTimed() {
        String before = Lab.pid(Lab.IPTABLES, Lab.KUBE_PROXY);
        OutageResult result = new Outage(Lab.IPTABLES, "action: Kill").apply().awaitResult(Verdict.Passed);
        assertThat(result.restartMillis()).isPositive();
        assertThat(result.healthSilentMillis()).isPositive();
        assertThat(Lab.pid(Lab.IPTABLES, Lab.KUBE_PROXY)).isNotEqualTo(before);
    }

    @Test
    void aKubeProxyThatIsNotRestartedFailsUntilItsKubeletIsBack() {
        Outage outage = new Outage(Lab.IPTABLES, "action: Kill, duration: 10s, baseline: 5s").apply();
        Lab.eventually(() -> assertThat(Lab.pods("probe")).singleElement().matches(Readiness::isPodReady));
        Lab.signal(Lab.IPTABLES, "STOP", "^kubelet ");
        try {
            // The node can be verified as clean only once kube-proxy is back, so kubelet stays away just past the
            // duration.
            outage.awaitInjected();
            Lab.sleep(Duration.ofSeconds(12));
        } finally {
            Lab.signal(Lab.IPTABLES, "CONT", "^kubelet ");
        }

        outage.awaitVerdict(Verdict.Failed);
        assertThat(outage.recommendation().change()).contains("did not come back", Lab.IPTABLES);
        Lab.kubectl("-n", "kube-system", "delete", "pods", "--field-selector", "spec.nodeName=" + Lab.IPTABLES)
                .ok();
        Lab.awaitRollout("kube-system", "daemonset/kube-proxy");
        Lab.eventually(() -> Lab.pid(Lab.IPTABLES, Lab.KUBE_PROXY));
        new Watch(Lab.IPTABLES).awaitInSync();
        outage.assertProved();
    }

    @Test
    void aHeldLockStopsOnlyWhatChangesAndOnlyOnLegacy() {
        new Outage(Lab.NFTABLES, "action: HoldLock").apply().assertRefused("NoXtablesLock", "only iptables-legacy");
        new Outage(Lab.IPTABLES, "action: HoldLock").apply().assertRefused("NoXtablesLock", "only iptables-legacy");
        Lab.runProxy("--mode", "iptables", "--backend", "legacy");

        // The hold outlasts the 5s for which kube-proxy waits for the lock, so a sync fails.
        Outage outage = new Outage(Lab.NFTABLES, "action: HoldLock, duration: 8s")
                .apply()
                .awaitInjected();

        assertThat(Kernel.xtablesLockIsFree(Lab.NFTABLES)).isFalse();
        assertThat(outage.awaitResult(Verdict.Passed))
                .extracting(OutageResult::failed, OutageResult::newServiceUnreachable, OutageResult::endpointStale)
                .containsExactly(0L, true, true);
        assertThat(Kernel.xtablesLockIsFree(Lab.NFTABLES)).isTrue();
    }

    @Test
    void refusesWhatNothingWouldRestartAndWhatDoesOtherWork() {
        new Outage(Lab.NFTABLES, "action: Kill").apply().assertRefused(Reason.NoRestarter, "Use Pause");
        Lab.runProxy("--process-name", "k3s-agent");
        new Outage(Lab.NFTABLES, "action: Pause").apply().assertRefused(Reason.EmbeddedProxy, "k3s-agent");
    }
}
