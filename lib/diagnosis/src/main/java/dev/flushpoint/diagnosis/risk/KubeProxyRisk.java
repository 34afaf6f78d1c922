package dev.flushpoint.diagnosis.risk;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import java.util.ArrayList;
import java.util.List;

/** Finds slow syncs, known healing bugs and a deprecated mode in the nodes' kube-proxy. */
public final class KubeProxyRisk extends Check {
    private final FindingType slowSyncs = warning(
            "SlowSyncs", "kube-proxy's full syncs take over 5s at this cluster's size, and changes wait for them.");
    private final FindingType kubeProxyHealingBug =
            warning("KubeProxyHealingBug", "This kube-proxy version repairs flushed rules late or never.");
    private final FindingType ipvsDeprecated =
            info("IpvsDeprecated", "kube-proxy runs in IPVS mode, which is deprecated from 1.35.");
    private static final long SLOW_MILLIS = 5_000;

    @Override
    public void run(DiagnosisInput input, Report report) {
        List<String> slow = new ArrayList<>();
        List<String> buggy = new ArrayList<>();
        List<String> deprecated = new ArrayList<>();
        input.proxies().forEach((node, proxy) -> {
            if (proxy.info() == null) {
                return;
            }
            String subject = proxy.info().describe() + " on " + node;
            if (proxy.fullSyncMillis() > SLOW_MILLIS) {
                slow.add(subject + " takes " + Durations.about(proxy.fullSyncMillis()));
            }
            if (proxy.healingBug() != null) {
                buggy.add(subject + " has it: " + proxy.healingBug());
            }
            if (proxy.info().mode() == ProxyInfo.Mode.ipvs) {
                deprecated.add(subject + " runs there");
            }
        });
        String faster = "Suggest kube-proxy's nftables mode to an administrator, rather than IPVS, or more CPU for it.";
        report.add(slowSyncs, slow, faster);
        report.add(kubeProxyHealingBug, buggy, "Suggest an upgrade to an administrator, or Flushpoint's watch.repair.");
        report.add(ipvsDeprecated, deprecated, "Plan the move to nftables mode.");
    }
}
