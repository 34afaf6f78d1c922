package dev.flushpoint.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.agent.proxy.ScriptedProxy;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.dataplane.linux.ContainerTools;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.Tools;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;

/** For tests that use the real tools on the real kernel, in the network namespace that 'make test-kernel' creates. */
@Tag("kernel")
public abstract class KernelFixture {
    protected static final Tools TOOLS = new ContainerTools(
            HostProcess.of((int) ProcessHandle.current().pid()).orElseThrow());

    @TempDir
    protected Path folder;

    @BeforeAll
    static void requireANamespaceOfItsOwn() {
        assertThat(System.getenv("FLUSHPOINT_TEST_NAMESPACE"))
                .as("run these with 'make test-kernel'")
                .isEqualTo("yes");
        assertThat(TOOLS.run("ip", "-oneline", "address").lines())
                .as("a new network namespace has only loopback addresses")
                .allMatch(line -> line.startsWith("1: lo "));
        TOOLS.run("ip", "link", "set", "lo", "up");
    }

    protected static void loadNftables(String rules) {
        TOOLS.run(List.of("nft", "-f", "-"), "flush ruleset\n" + rules);
    }

    /** Replaces all rules with those that a real kube-proxy wrote in nftables mode. */
    protected ScriptedProxy nftables() {
        loadNftables(Captured.text("nftables-ipv4.txt"));
        return new ScriptedProxy(TOOLS, ProxyInfo.Mode.nftables, folder);
    }

    protected static Snapshot rules(ScriptedProxy proxy) {
        return proxy.find().dataplane(IpFamily.IPv4).read();
    }
}
