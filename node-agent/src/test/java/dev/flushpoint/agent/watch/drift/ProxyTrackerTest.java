package dev.flushpoint.agent.watch.drift;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.proxy.ScriptedProxy;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Reason;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** ProxyHealthy is True only on a recent answer that shows successful syncs. */
class ProxyTrackerTest {
    private ScriptedProxy proxy;
    private ProxyTracker tracker;

    @BeforeEach
    void start(@TempDir Path folder) {
        proxy = new ScriptedProxy((_, _) -> "", ProxyInfo.Mode.nftables, folder);
        tracker = new ProxyTracker(proxy, proxy.clock);
    }

    private String healthAfter(int seconds) {
        proxy.clock.sleep(Duration.ofSeconds(seconds));
        tracker.current();
        tracker.lastStats();
        return tracker.health().status() + " " + tracker.health().reason();
    }

    @Test
    void aFrozenKubeProxyIsNoticedWithNoChangeToTheRules() {
        assertThat(healthAfter(0)).isEqualTo("True Healthy");
        proxy.frozen = true;
        assertThat(healthAfter(30)).isEqualTo("False NotAnswering");
        proxy.frozen = false;
        assertThat(healthAfter(1)).isEqualTo("True Healthy");
    }

    @Test
    void syncsAreFailingUntilKubeProxyHasCaughtUp() {
        proxy.lastQueued = 2;
        assertThat(healthAfter(0)).isEqualTo("True Healthy");
        proxy.failures++;
        assertThat(healthAfter(30)).isEqualTo("False SyncsFailing");
        assertThat(healthAfter(30)).isEqualTo("False SyncsFailing");
        proxy.lastSynced = 2;
        assertThat(healthAfter(1)).isEqualTo("True Healthy");
    }

    @Test
    void aKubeProxyWhoseToolsFailIsNotCalledAbsent() {
        tracker = new ProxyTracker(
                () -> {
                    throw new Refusal(Reason.NotChecked, "Operation not permitted");
                },
                proxy.clock);
        assertThat(tracker.current()).isEmpty();
        assertThat(tracker.health().reason()).isEqualTo("NotChecked");
        assertThat(tracker.health().message()).isEqualTo("Operation not permitted");
    }

    @Test
    void aKubeProxyThatHasNeverSyncedIsNotHealthy() {
        proxy.lastSynced = 0;
        assertThat(healthAfter(0)).isEqualTo("Unknown NotChecked");
        assertThat(healthAfter(600)).isEqualTo("False SyncsFailing");
    }
}
