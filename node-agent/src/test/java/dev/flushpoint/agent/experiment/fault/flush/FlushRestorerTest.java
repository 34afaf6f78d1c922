package dev.flushpoint.agent.experiment.fault.flush;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flushpoint.agent.Captured;
import dev.flushpoint.agent.experiment.fault.Restorer;
import dev.flushpoint.agent.proxy.ScriptedCluster;
import dev.flushpoint.agent.proxy.ScriptedProxy;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.FlushScope;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

class FlushRestorerTest {
    @Test
    @Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void aRestoreKeepsTryingWhileItsFallbackWaitsForTheApiServer(@TempDir Path folder) {
        CompletableFuture<Boolean> asked = new CompletableFuture<>();
        CompletableFuture<Boolean> answered = new CompletableFuture<>();
        ScriptedCluster stalled = new ScriptedCluster(new DesiredRoutes(Map.of(), Set.of(), List.of(), 0));
        stalled.onRead = () -> {
            asked.complete(true);
            answered.join();
        };
        ScriptedProxy proxy = new ScriptedProxy((_, _) -> "", ProxyInfo.Mode.nftables, folder);
        proxy.toolsFail = true;
        Map<IpFamily, String> dumps = Map.of(IpFamily.IPv4, Captured.text("nftables-ipv4.txt"));
        Restorer restorer = new FlushUndo(ProxyInfo.Mode.nftables, null, FlushScope.Kind.Rules, Set.of(), dumps)
                .restorer(proxy, stalled);

        for (int tries = 0; tries < 20; tries++) {
            assertThatThrownBy(restorer::restore).hasMessageContaining("nft was ended");
        }

        assertThat(asked).succeedsWithin(Duration.ofSeconds(10));
        answered.complete(true);
    }
}
