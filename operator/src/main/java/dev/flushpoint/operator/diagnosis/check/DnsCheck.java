package dev.flushpoint.operator.diagnosis.check;

import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** The Service's name resolves. */
public final class DnsCheck implements Check {
    private static final FindingType DOWN = FindingType.error("DnsNotAnswering", "The cluster DNS does not answer.");
    private static final FindingType UNKNOWN =
            FindingType.error("DnsNameUnknown", "The cluster DNS does not know the Service's name.");

    @Override
    public Optional<Hop> hop() {
        return Optional.of(Hop.DNS);
    }

    @Override
    public Set<Hop> needs() {
        return Set.of(Hop.Endpoints, Hop.Rules);
    }

    @Override
    public boolean needsNodes() {
        return true;
    }

    @Override
    public List<FindingType> codes() {
        return List.of(DOWN, UNKNOWN);
    }

    @Override
    public void run(DiagnosisInput scene, Report report) {
        Function<NodeInspectionStatus.Reply, List<String>> nodes = reply -> scene.answers().entrySet().stream()
                .filter(node -> node.getValue().lookup() != null
                        && node.getValue().lookup().reply() == reply)
                .map(Map.Entry::getKey)
                .toList();
        if (scene.answers().values().stream().allMatch(answers -> answers.lookup() == null)
                || !nodes.apply(NodeInspectionStatus.Reply.WrongDomain).isEmpty()) {
            String reason =
                    "the cluster DNS or its domain was not found: an administrator sets the chart's dns.service and dns.clusterDomain";
            // An ExternalName Service is only a DNS record, so no other check observes it.
            if (scene.external()) {
                report.missing(null, reason);
            } else {
                report.skip(null, reason);
            }
            return;
        }
        List<String> silent = nodes.apply(NodeInspectionStatus.Reply.NoAnswer);
        if (!silent.isEmpty()) {
            report.add(
                    DOWN,
                    "a lookup of %s.%s got no answer from %s"
                            .formatted(scene.name(), scene.namespace(), String.join(", ", silent)),
                    "Ask an administrator to check the cluster DNS's pods.");
        } else {
            report.add(
                    UNKNOWN.unless(
                            !nodes.apply(NodeInspectionStatus.Reply.Found).isEmpty()),
                    nodes.apply(NodeInspectionStatus.Reply.NotFound).stream()
                            .map(node -> "%s was told that there is no such name".formatted(node))
                            .toList(),
                    "If the Service is over 30s old, ask an administrator whether the cluster DNS still reaches the API server.");
        }
    }
}
