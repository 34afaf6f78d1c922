package dev.flushpoint.operator.diagnosis.check;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.node.DataplaneStatus;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** kube-proxy runs, and follows the API. */
public final class KubeProxyCheck implements Check {
    private static final FindingType UNHEALTHY =
            FindingType.error("KubeProxyUnhealthy", "A node's kube-proxy is frozen, failing or gone.");

    @Override
    public Optional<Hop> hop() {
        return Optional.of(Hop.KubeProxy);
    }

    @Override
    public Set<Hop> needs() {
        return Set.of(Hop.Conntrack);
    }

    @Override
    public boolean needsNodes() {
        return true;
    }

    @Override
    public List<FindingType> codes() {
        return List.of(UNHEALTHY);
    }

    @Override
    public void run(DiagnosisInput scene, Report report) {
        List<String> evidence = new ArrayList<>();
        scene.answers().forEach((node, answers) -> {
            NodeInspectionStatus.Proxy proxy = requireNonNull(answers.proxy());
            DataplaneStatus watched = scene.watched().getOrDefault(node, DataplaneStatus.EMPTY);
            String reason = watched.condition(ConditionType.ProxyHealthy)
                    .map(Condition::reason)
                    .orElse("");
            Optional<String> trouble = Optional.ofNullable(proxy.trouble())
                    .or(() -> proxy.info() == null && reason.equals(Reason.ProxyGone.name())
                            ? Optional.of("it has ended")
                            : Optional.empty())
                    .or(() -> !proxy.differences().isEmpty() && reason.equals(Reason.NotFollowing.name())
                            ? Optional.of("it no longer follows the API")
                            : Optional.empty());
            boolean stale = !proxy.differences().isEmpty() || scene.drifts(node);
            trouble.ifPresent(why -> evidence.add(
                    "on %s %s%s".formatted(node, why, stale ? ", and this Service's backends there are stale" : "")));
            if (trouble.isEmpty() && proxy.info() == null) {
                report.skip(node, "kube-proxy does not serve Services there");
            }
        });
        report.add(
                UNHEALTHY, evidence, "Ask an administrator to read kube-proxy's log on that node, and to restart it.");
    }
}
