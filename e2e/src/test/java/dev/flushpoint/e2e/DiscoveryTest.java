package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Services;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** kube-proxy in the forms in which clusters run it, and nodes on which it must not be flushed. */
@ExtendWith(CleanNodes.class)
class DiscoveryTest {
    private static Flush dryRun() {
        return Flush.start(Lab.NFTABLES, FlushKind.Rules, "dryRun: true");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "--form pod --mode iptables --sync-period 0s | iptables | 1.34.3 | 30s",
                "--metrics-address 198.18.0.12:29102 --sync-period 7s | nftables | 1.34.3 | 7s",
                "--process-name k3s-server --sync-period 1m | nftables | 1.34.3 | 1m",
                "--proxy-version 1.29.4 --mode iptables --sync-period 8s | iptables | 1.29.4 | 8s"
            })
    void learnsModeVersionAndPeriod(String options, ProxyInfo.Mode mode, String version, String period) {
        Lab.runProxy(options.split(" "));

        assertThat(dryRun().awaitResult(Verdict.Planned).proxy())
                .extracting(ProxyInfo::mode, ProxyInfo::version, ProxyInfo::syncPeriod, ProxyInfo::source)
                .containsExactly(mode, version, period, ProxyInfo.Source.configz);
    }

    @Test
    void flushesWithTheNftOfAPod() {
        Lab.runProxy("--form", "pod");

        assertThat(Flush.start(Lab.NFTABLES, FlushKind.Everything, Flush.SHORT)
                        .awaitResult(Verdict.Failed)
                        .recoveredBy())
                .isEqualTo(RecoveredBy.Agent);
    }

    @Test
    void refusesANodeWithoutKubeProxy() {
        Lab.runProxy("--mode", "none");

        dryRun().assertRefused(Reason.NoKubeProxy, "No kube-proxy was found", "kubeProxy.metricsPort");
        Lab.runProxy();
    }

    /** Neither data plane runs on the lab. The test makes the interface by which each is known. */
    @ParameterizedTest
    @CsvSource({"cilium_host, Cilium", "bpfin.cali, Calico"})
    void refusesAnEbpfDataPlane(String device, String name) {
        Lab.on(Lab.NFTABLES, "ip", "link", "add", device, "type", "veth").ok();
        try {
            dryRun().assertRefused(Reason.UnsupportedDataPlane, name, device);
        } finally {
            Lab.on(Lab.NFTABLES, "ip", "link", "delete", device).ok();
        }
    }

    @Test
    void refusesCalicosEbpfDataPlaneWithoutItsInterface() {
        Lab.shell(
                        Lab.NFTABLES,
                        "mount -t tmpfs pins /sys/fs/bpf; mkdir -p /sys/fs/bpf/tc/globals; touch /sys/fs/bpf/tc/globals/cali_v4_nat_fe3")
                .ok();
        try {
            dryRun().assertRefused(Reason.UnsupportedDataPlane, "Calico", "cali_v4_nat_fe3");
        } finally {
            Lab.on(Lab.NFTABLES, "umount", "/sys/fs/bpf").ok();
        }
    }

    @Test
    void refusesServiceRulesInBothBackends() {
        Lab.runProxy("--mode", "iptables", "--backend", "legacy");
        Lab.shell(
                        Lab.NFTABLES,
                        "iptables-nft -t nat -N KUBE-SERVICES; iptables-nft -t nat -A KUBE-SERVICES -d 198.19.0.99 -j RETURN")
                .ok();

        dryRun().assertRefused(Reason.UnsupportedDataPlane, "Both iptables backends", "kube-proxy uses legacy");
    }

    @Test
    void refusesAKubeProxyWhoseSyncsFail() {
        Lab.runProxy();
        // kube-proxy deletes a set of this name in every sync, which fails while a rule uses it.
        Lab.on(
                        Lab.NFTABLES,
                        "nft",
                        "table ip kube-proxy { set affinity-stuck { type ipv4_addr; }; chain pin { ip saddr @affinity-stuck accept; }; }")
                .ok();
        Services.create("newcomer", 8080);

        dryRun().assertRefused(Reason.ProxyUnhealthy, "syncs are failing", "Read its log");
        Lab.runProxy();
    }
}
