package dev.flushpoint.agent.fault.flush;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.fault.FaultContext;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.repair.RuleVerifier;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.flush.FlushKind;
import java.util.stream.Collectors;

/** Refuses a node on which a flush would be unsafe, or its result meaningless. */
record FlushPreflight(FaultContext setting, FlushKind flush) {

    void check() {
        KubeProxy proxy = setting.proxy();
        if (proxy.info().backend() != null
                && !proxy.otherBackends(setting.families()).isEmpty()) {
            throw new Refusal(
                    Reason.UnsupportedDataPlane,
                    "Both iptables backends, nft and legacy, hold Service rules, so a flush of one would be hidden by the other. kube-proxy uses %s: remove the other's KUBE-SERVICES chain."
                            .formatted(proxy.info().backend()));
        }
        new RuleVerifier(proxy, setting.cluster()).requireSound(setting.families());
        if (proxy.info().mode() != ProxyInfo.Mode.iptables
                && setting.api().frontendsOf(setting.cluster().lever()).isEmpty()) {
            throw new Refusal(
                    Reason.ServiceNotFound,
                    "The Service %s is missing, and without it the agent could not make kube-proxy resync after the fault. Install the chart again."
                            .formatted(setting.cluster().lever()));
        }
        if (exposes(proxy.info().mode(), flush) && !setting.api().firewalled().isEmpty()) {
            throw new Refusal(
                    Reason.WouldExposeService,
                    "In %s mode this flush would stop enforcing loadBalancerSourceRanges while traffic still flows, and so open %s to everyone. Choose another flush."
                            .formatted(
                                    proxy.info().mode(),
                                    setting.api().firewalled().stream().limit(3).collect(Collectors.joining(", "))));
        }
    }

    /** In iptables mode a source outside the ranges is never translated, so nothing reaches the backends. */
    static boolean exposes(ProxyInfo.Mode mode, FlushKind flush) {
        return switch (mode) {
            case iptables -> false;
            case nftables -> flush == FlushKind.Filter;
            case ipvs -> flush == FlushKind.Filter || flush == FlushKind.Hooks;
        };
    }
}
