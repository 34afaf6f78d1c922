package dev.flushpoint.agent.experiment.fault.flush;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.agent.Captured;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.proxy.ScriptedCluster;
import dev.flushpoint.agent.proxy.ScriptedProxy;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Reason;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.FlushScope.Kind;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The nodes on which a flush is refused, in nftables mode. */
class FlushTaskTest {
    private String kernel = Captured.text("nftables-ipv4.txt");
    private boolean hasSlices = true;
    private ScriptedProxy proxy;
    private DesiredRoutes routes;

    @BeforeEach
    void start(@TempDir Path folder) {
        proxy = new ScriptedProxy((_, _) -> kernel, ProxyInfo.Mode.nftables, folder);
        routes = ScriptedProxy.matching(
                proxy.find().dataplane(IpFamily.IPv4).read().table(Captured.SETTINGS));
    }

    private Optional<Enum<?>> refusal(DesiredRoutes api, Kind flush) {
        ScriptedCluster cluster = new ScriptedCluster(api);
        cluster.hasSlices = hasSlices;
        try {
            FlushTask.checkNode(proxy.find(), cluster, api, Set.of(IpFamily.IPv4), flush);
            return Optional.empty();
        } catch (Refusal refusal) {
            return Optional.of(refusal.reason());
        }
    }

    @Test
    void aFlushMayNotLiftSourceRanges() {
        DesiredRoutes firewalled = ScriptedCluster.withResyncService(routes, "shop/web");
        assertThat(refusal(firewalled, Kind.Filter)).contains(Reason.WouldExposeService);
        assertThat(refusal(firewalled, Kind.Rules)).isEmpty();
        assertThat(refusal(ScriptedCluster.withResyncService(routes), Kind.Filter))
                .isEmpty();
    }

    @Test
    void aFlushNeedsTheResyncService() {
        assertThat(refusal(routes, Kind.Rules)).contains(Reason.ServiceNotFound);
    }

    @Test
    void aFlushNeedsTheResyncServicesSlices() {
        hasSlices = false;
        assertThat(refusal(ScriptedCluster.withResyncService(routes), Kind.Rules))
                .contains(Reason.ServiceNotFound);
    }

    @Test
    void rulesThatAreAlreadyWrongAreNotFlushed() {
        kernel = kernel.replace("dnat to 198.18.0.1:6443", "dnat to 198.18.0.9:6443");
        assertThat(refusal(ScriptedCluster.withResyncService(routes), Kind.Rules))
                .contains(Reason.RulesOutOfSync);
    }

    @Test
    void aKubeProxyThatIsBehindIsNotTested() {
        proxy.lastQueued = 2;
        assertThat(refusal(ScriptedCluster.withResyncService(routes), Kind.Rules))
                .contains(Reason.ProxyUnhealthy);
    }
}
