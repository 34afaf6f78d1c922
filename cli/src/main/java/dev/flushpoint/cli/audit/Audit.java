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
                .forEach(all -> risks.add(riskOf(
                        all.getFirst().getValue(),
                        all.stream().map(Map.Entry::getKey).toList())));
        if (byCode.isEmpty() && !findings.isEmpty()) {
            fine.add("The API shows no risk for %s.".formatted(Text.count(findings.size(), "Service")));
        }
    }

    /** @param first the first Service's finding */
    private static Risk riskOf(Found first, List<String> services) {
        String example = services.getFirst();
        String named = String.join(", ", Text.first(2, services));
        return new Risk(
                first.code(),
                first.severity() == Severity.Error ? Risk.Severity.MEDIUM : Risk.Severity.LOW,
                "%s (%s): %s".formatted(Text.count(services.size(), "Service"), named, first.message()),
                (services.size() > 1 ? "For %s: ".formatted(example) : "") + first.remedy(),
                "kubectl flushpoint diagnose %s --risks".formatted(example));
    }

    /** Without a high risk, it is good only if everything was seen. */
    public ExitCode exit() {
        return risks.stream().anyMatch(risk -> risk.severity() == Risk.Severity.HIGH)
                ? ExitCode.FAILED
                : notSeen.isEmpty() ? ExitCode.GOOD : ExitCode.OTHER;
    }
}
