package dev.flushpoint.diagnosis.hop;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Reply;
import dev.flushpoint.api.diagnosis.PodView;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.probe.ProbeResults;
import java.util.List;
import java.util.Map;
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
    public boolean applies(DiagnosisInput input) {
        return input.request().looksUpAName();
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        int onNodes = nodes(input, Reply.Found).size();
        List<PodView.Resolution> inPods = ProbeResults.clientViews(input).stream()
                .flatMap(client -> Stream.ofNullable(client.view().name()))
                .toList();
        Stream<String> pods = inPods.stream()
                .limit(1)
                .map(name -> Text.printable("'%s' as %s would in %s, and at %s"
                        .formatted(
                                name.query(),
                                requireNonNullElse(name.library(), "glibc and musl"),
                                Text.count(inPods.size(), "pod"),
                                Text.count(name.byDnsPod().size(), "DNS pod"))));
        Stream.concat(
                        pods,
                        Stream.of("the full name from " + Text.count(onNodes, "node"))
                                .filter(_ -> onNodes > 0))
                .reduce((one, other) -> one + "; " + other)
                .ifPresent(report::checked);
        if (input.clients().asked() || !failsOnNodes(input, report)) {
            new PodNameLookups(input, report, dnsNotAnswering).run();
        }
    }

    /** The nodes whose own lookup got this reply. */
    private static List<String> nodes(DiagnosisInput input, Reply reply) {
        return input.answers().entrySet().stream()
                .filter(node -> node.getValue().lookup() != null
                        && node.getValue().lookup().reply() == reply)
                .map(Map.Entry::getKey)
                .toList();
    }

    /** Reports the lookups from the nodes' own network, and returns whether they show a fault. */
    private boolean failsOnNodes(DiagnosisInput input, Report report) {
        if (input.answers().values().stream().allMatch(answers -> answers.lookup() == null)
                || !nodes(input, Reply.WrongDomain).isEmpty()) {
            String reason =
                    "the cluster DNS or its domain was not found: an administrator sets the chart's dns.service and dns.clusterDomain";
            // An ExternalName Service is only a DNS record, so no other check observes it.
            report.notChecked(null, reason, input.external());
            return false;
        }
        if (!nodes(input, Reply.Truncated).isEmpty()) {
            NameAnswers.reportTruncated(
                    input,
                    report,
                    "%s looked up %s.%s"
                            .formatted(nodes(input, Reply.Truncated).getFirst(), input.name(), input.namespace()));
            return true;
        }
        List<String> silent = Stream.of(Reply.NoAnswer, Reply.Failed)
                .flatMap(reply -> nodes(input, reply).stream())
                .toList();
        if (!silent.isEmpty()) {
            report.add(
                    dnsNotAnswering,
                    "a lookup of %s.%s got no answer from %s"
                            .formatted(input.name(), input.namespace(), String.join(", ", silent)),
                    "Ask an administrator to check the cluster DNS's pods.");
        } else {
            report.add(
                    dnsNameUnknown.unless(!nodes(input, Reply.Found).isEmpty()),
                    nodes(input, Reply.NotFound).stream()
                            .map(node -> "%s got the answer that there is no such name".formatted(node))
                            .toList(),
                    "If the Service is over 30s old, ask an administrator whether the cluster DNS still reaches the API server.");
        }
        return !silent.isEmpty() || !nodes(input, Reply.NotFound).isEmpty();
    }
}
