package dev.flushpoint.diagnosis.hop;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Checks that kube-proxy is running and applies changes from the API. */
public final class KubeProxyCheck extends Check {
    private final FindingType kubeProxyUnhealthy =
            error("KubeProxyUnhealthy", "A node's kube-proxy is frozen, failing or gone.");

    @Override
    public boolean applies(DiagnosisInput input) {
        return input.request().translated();
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        List<Map.Entry<String, String>> evidence = new ArrayList<>();
        input.proxies().forEach((node, proxy) -> {
            DataplaneStatus dataplane = input.dataplanes().getOrDefault(node, DataplaneStatus.EMPTY);
            Optional<Condition> healthy = dataplane.condition(ConditionType.ProxyHealthy);
            String reason = healthy.map(Condition::reason).orElse("");
            boolean ended = proxy.info() == null && reason.equals(Reason.ProxyGone.name());
            boolean behind = proxy.differs() && reason.equals(Reason.NotFollowing.name());
            String detected = ended ? "it has ended" : behind ? "it no longer follows the API" : null;
            String trouble = proxy.trouble() != null ? proxy.trouble() : detected;
            boolean stale = proxy.differs() || input.drifts(node);
            if (trouble != null) {
                evidence.add(Map.entry(
                        node,
                        "on " + node + " " + trouble + (stale ? ", and this Service's backends there are stale" : "")));
            } else if (proxy.info() == null) {
                report.skip(node, "kube-proxy does not serve Services there");
            }
        });
        input.withKubeProxy().ifPresent(nodes -> report.checked("on " + nodes));
        report.addOnNodes(
                kubeProxyUnhealthy,
                evidence,
                "Ask an administrator to read kube-proxy's log on that node, and to restart it.");
    }
}
