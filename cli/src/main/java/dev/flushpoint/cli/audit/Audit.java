package dev.flushpoint.cli.audit;

import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.DiagnosisStatus.Found;
import dev.flushpoint.api.diagnosis.Severity;
import dev.flushpoint.cli.base.ExitCode;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * A cluster's risks, the worst first.
 *
 * @param fine what was seen to be in order
 * @param notSeen what could not be checked
 */
public record Audit(List<Risk> risks, List<String> fine, List<String> notSeen) {
    public static Audit of(ClusterState cluster) {
        Audit found = new Audit(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
        cluster.unread().forEach(what -> found.notSeen.add("You may not read %s.".formatted(what)));
        new NodeRisks(cluster, found).add();
        found.addWorkloads(cluster.findings());
        return new Audit(
                found.risks.stream()
                        .sorted(Comparator.comparing(Risk::severity))
                        .toList(),
                List.copyOf(found.fine),
                List.copyOf(found.notSeen));
    }

    /** One risk for each finding's code, however many Services have it. */
    private void addWorkloads(Map<String, List<Found>> findings) {
        Map<String, List<Map.Entry<String, Found>>> byCode = findings.entrySet().stream()
                .flatMap(service -> service.getValue().stream()
                        .filter(found -> found.severity() != Severity.Info)
                        .map(found -> Map.entry(service.getKey(), found)))
                .collect(Collectors.groupingBy(each -> each.getValue().code(), TreeMap::new, Collectors.toList()));
        byCode.values().stream()
                .sorted(Comparator.comparingInt(all -> -all.size()))
                .forEach(all -> {
                    Found first = all.getFirst().getValue();
                    String example = all.getFirst().getKey();
                    risks.add(new Risk(
                            first.code(),
                            first.severity() == Severity.Error ? Risk.Severity.MEDIUM : Risk.Severity.LOW,
                            "%s (%s): %s"
                                    .formatted(
                                            Text.count(all.size(), "Service"),
                                            String.join(
                                                    ", ",
                                                    Text.first(
                                                            2,
                                                            all.stream()
                                                                    .map(Map.Entry::getKey)
                                                                    .toList())),
                                            first.message()),
                            (all.size() > 1 ? "For %s: ".formatted(example) : "") + first.remedy(),
                            "kubectl flushpoint diagnose %s --risks".formatted(example)));
                });
        if (byCode.isEmpty() && !findings.isEmpty()) {
            fine.add("The API shows no risk for %s.".formatted(Text.count(findings.size(), "Service")));
        }
    }

    /** Without a high risk, it is good only if everything was seen. */
    public ExitCode exit() {
        return risks.stream().anyMatch(risk -> risk.severity() == Risk.Severity.HIGH)
                ? ExitCode.FAILED
                : notSeen.isEmpty() ? ExitCode.GOOD : ExitCode.OTHER;
    }
}
