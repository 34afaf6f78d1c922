package dev.flushpoint.diagnosis.risk;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.DiagnosisInput;
import dev.flushpoint.diagnosis.check.FindingType;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Finds slow syncs, known healing bugs and a deprecated mode in the nodes' kube-proxy. */
public final class KubeProxyRisk extends Check {
    private static final FindingType SLOW = FindingType.warning(
            "SlowSyncs", "kube-proxy's full syncs take over 5s at this cluster's size, and changes wait for them.");
    private static final FindingType BUG =
            FindingType.warning("KubeProxyHealingBug", "This kube-proxy version repairs flushed rules late or never.");
    private static final FindingType IPVS =
            FindingType.info("IpvsDeprecated", "kube-proxy runs in IPVS mode, which is deprecated from 1.35.");
    private static final long SLOW_MILLIS = 5_000;

    public KubeProxyRisk() {
        super(Source.Nodes, SLOW, BUG, IPVS);
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        report.add(
                SLOW,
                evidence(
                        input,
                        proxy -> Optional.of(proxy.fullSyncMillis())
                                .filter(millis -> millis > SLOW_MILLIS)
                                .map(millis -> "takes " + Durations.about(millis))),
                "Suggest kube-proxy's nftables mode to an administrator, rather than IPVS, or more CPU for it.");
        report.add(
                BUG,
                evidence(input, proxy -> Optional.ofNullable(proxy.healingBug()).map(why -> "has it: " + why)),
                "Suggest an upgrade to an administrator, or Flushpoint's watch.repair.");
        report.add(
                IPVS,
                evidence(
                        input,
                        proxy -> requireNonNull(proxy.info()).mode() == ProxyInfo.Mode.ipvs
                                ? Optional.of("runs there")
                                : Optional.empty()),
                "Plan the move to nftables mode.");
    }

    private static List<String> evidence(
            DiagnosisInput input, Function<NodeInspectionStatus.Proxy, Optional<String>> what) {
        List<String> evidence = new ArrayList<>();
        input.answers()
                .forEach((node, answers) -> Optional.ofNullable(answers.proxy())
                        .filter(proxy -> proxy.info() != null)
                        .ifPresent(proxy -> what.apply(proxy)
                                .ifPresent(text -> evidence.add("%s on %s %s"
                                        .formatted(requireNonNull(proxy.info()).describe(), node, text)))));
        return evidence;
    }
}
