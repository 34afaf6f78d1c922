package dev.flushpoint.diagnosis.hop;

import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Reply;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/** Checks that the Service's name resolves. */
public final class DnsCheck extends Check {
    private final FindingType dnsNotAnswering = error("DnsNotAnswering", "The cluster DNS does not answer.");
    private final FindingType dnsNameUnknown =
            error("DnsNameUnknown", "The cluster DNS does not know the Service's name.");

    public DnsCheck() {
        codes.addAll(PodNameLookups.CODES);
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        if (input.clients().asked() || !failsOnNodes(input, report)) {
            new PodNameLookups(input, report, dnsNotAnswering).run();
        }
    }

    /** Reports the lookups from the nodes' own network, and returns whether they show a fault. */
    private boolean failsOnNodes(DiagnosisInput input, Report report) {
        Function<Reply, List<String>> nodes = reply -> input.answers().entrySet().stream()
                .filter(node -> node.getValue().lookup() != null
                        && node.getValue().lookup().reply() == reply)
                .map(Map.Entry::getKey)
                .toList();
        if (input.answers().values().stream().allMatch(answers -> answers.lookup() == null)
                || !nodes.apply(Reply.WrongDomain).isEmpty()) {
            String reason =
                    "the cluster DNS or its domain was not found: an administrator sets the chart's dns.service and dns.clusterDomain";
            // An ExternalName Service is only a DNS record, so no other check observes it.
            if (input.external()) {
                report.missing(null, reason);
            } else {
                report.skip(null, reason);
            }
            return false;
        }
        List<String> silent = Stream.of(Reply.NoAnswer, Reply.Failed)
                .map(nodes)
                .flatMap(List::stream)
                .toList();
        if (!silent.isEmpty()) {
            report.add(
                    dnsNotAnswering,
                    "a lookup of %s.%s got no answer from %s"
                            .formatted(input.name(), input.namespace(), String.join(", ", silent)),
                    "Ask an administrator to check the cluster DNS's pods.");
        } else {
            report.add(
                    dnsNameUnknown.unless(!nodes.apply(Reply.Found).isEmpty()),
                    nodes.apply(Reply.NotFound).stream()
                            .map(node -> "%s got the answer that there is no such name".formatted(node))
                            .toList(),
                    "If the Service is over 30s old, ask an administrator whether the cluster DNS still reaches the API server.");
        }
        return !silent.isEmpty() || !nodes.apply(Reply.NotFound).isEmpty();
    }
}
