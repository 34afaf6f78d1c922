package dev.flushpoint.agent.proxy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flushpoint.agent.Captured;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.dataplane.linux.IpFamily;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** In nftables mode a full sync is forced by changing the resync Service, which every node in the cluster sees. */
class FullSyncTriggerTest {
    private ScriptedProxy proxy;
    private ScriptedCluster cluster;
    private FullSyncTrigger trigger;

    @BeforeEach
    void start(@TempDir Path folder) {
        String rules = Captured.text("nftables-ipv4.txt");
        proxy = new ScriptedProxy((_, _) -> rules, ProxyInfo.Mode.nftables, folder);
        cluster = new ScriptedCluster(ScriptedCluster.withResyncService(ScriptedProxy.matching(
                proxy.find().dataplane(IpFamily.IPv4).read().table(Captured.SETTINGS))));
        trigger = new FullSyncTrigger(proxy.find(), cluster, Set.of(IpFamily.IPv4));
    }

    @Test
    void theServiceIsChangedOnlyUnderTheLease() {
        cluster.onChange = () -> proxy.syncs++;
        trigger.force();
        assertThat(cluster.writes).containsExactly("acquire", "remove", "add", "remove", "release");
    }

    @Test
    void onABusyClusterTheEndpointStaysUntilASyncHasFailedOnIt() {
        long start = proxy.clock.now();
        proxy.onScrape = () -> {
            proxy.partialSyncs++;
            if (cluster.writes.contains("add")
                    && cluster.writes.getLast().equals("add")
                    && proxy.clock.elapsed(Duration.ofSeconds(2), start)) {
                proxy.failures = 1;
            }
        };
        cluster.onChange = () -> proxy.syncs += proxy.failures;

        trigger.force();

        assertThat(proxy.syncs).as("the full syncs, with the first").isEqualTo(2);
    }

    @Test
    void aKubeProxyThatDoesNotSyncIsAnErrorAndNothingIsLeftBehind() {
        assertThatThrownBy(trigger::force).hasMessageContaining("did not sync");
        assertThat(cluster.writes).endsWith("add", "remove", "release");
    }

    @Test
    void withoutTheLeaseNothingIsChanged() {
        cluster.leaseIsFree = false;
        assertThatThrownBy(trigger::force).hasMessageContaining("other nodes kept the Lease");
        assertThat(cluster.writes).isEmpty();
    }
}
