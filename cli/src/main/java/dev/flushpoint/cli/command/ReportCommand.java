package dev.flushpoint.cli.command;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.cli.base.ClusterVersions;
import dev.flushpoint.cli.base.Diagnoses;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.base.Experiments;
import dev.flushpoint.cli.base.NodeDataplanes;
import dev.flushpoint.cli.base.Reads;
import dev.flushpoint.cli.view.DiagnosisReport;
import dev.flushpoint.cli.view.ExperimentReport;
import dev.flushpoint.cli.view.IncidentReport;
import dev.flushpoint.cli.view.Report;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@CommandLine.Command(
        name = "report",
        description = "Write an experiment, an incident or a diagnosis as one page, for a postmortem.")
public final class ReportCommand extends ClusterCommand {
    private static final Pattern INCIDENT =
            Pattern.compile("(?i)(?:incidents?|nodes?|ndp|nodedataplanes?(?:\\.flushpoint\\.dev)?)/([^/]+)");
    private static final Pattern DIAGNOSIS =
            Pattern.compile("(?i)(?:sdx|(?:service)?diagnos[ie]s(?:\\.flushpoint\\.dev)?)/([^/]+)");

    @Parameters(
            arity = "0..*",
            paramLabel = "EXPERIMENT",
            description = "Experiments by name or KIND/NAME, a schedule, incident/NODE, or diagnosis/NAME.")
    private List<String> names = new ArrayList<>();

    @Option(
            names = {"-l", "--selector"},
            paramLabel = "SELECTOR",
            description = "Experiments by label.")
    private @Nullable String selector;

    @Option(
            names = "--incident",
            paramLabel = "TIME",
            description =
                    "The beginning of an incident's startedAt, such as 2026-03-01T14:05. Default: the node's latest that no experiment caused.")
    private @Nullable String startedAt;

    @Option(
            names = {"-o", "--output"},
            required = true,
            paramLabel = "FILE",
            description = "Ends in .html or .md.")
    private Path file = Path.of("");

    @Override
    ExitCode run(KubernetesClient client) throws IOException {
        ReportFile target = new ReportFile(file);
        if (names.isEmpty() == (selector == null)) {
            throw CliException.usage("give either one name or more, or --selector.");
        }
        String name = names.size() == 1 ? names.getFirst() : "";
        Matcher incident = INCIDENT.matcher(name);
        Matcher diagnosis = DIAGNOSIS.matcher(name);
        if (startedAt != null && !incident.matches()) {
            throw CliException.usage("--incident goes with incident/NODE.");
        }
        target.write(
                incident.matches()
                        ? incident(client, incident.group(1))
                        : diagnosis.matches() ? diagnosis(client, diagnosis.group(1)) : experiments(client));
        System.out.println("Wrote " + file);
        return ExitCode.GOOD;
    }

    private Report experiments(KubernetesClient client) {
        Experiments experiments = new Experiments(client);
        List<Experiment<?, ?>> found = selector != null
                ? experiments.labelled(selector)
                : names.stream()
                        .flatMap(name -> experiments.namedOrScheduled(name).stream())
                        .toList();
        if (found.isEmpty()) {
            throw CliException.usage("no experiment fits. Choose from 'kubectl flushpoint history'.");
        }
        return Report.of(
                selector != null ? "Experiments with " + selector : Text.some(names),
                found.stream()
                        .sorted(Comparator.comparing(
                                each -> requireNonNullElse(each.getStatus().verdict(), Verdict.Inconclusive)))
                        .map(each -> of(client, each))
                        .toList());
    }

    static Report of(KubernetesClient client, Experiment<?, ?> experiment) {
        String spec = client.getKubernetesSerialization().asYaml(experiment.getSpec());
        return ExperimentReport.of(
                experiment,
                new Experiments(client).runs(experiment),
                spec.replaceFirst("^---\n", ""),
                ClusterVersions.read(client, experiment.getStatus().selected()));
    }

    private Report incident(KubernetesClient client, String node) {
        DataplaneStatus status = NodeDataplanes.require(client, node).getStatus();
        String times = status.incidents().stream().map(Incident::startedAt).collect(Collectors.joining(", "));
        Incident chosen = status.incidents().stream()
                .filter(each -> startedAt == null
                        ? each.experiment() == null
                        : each.startedAt().startsWith(startedAt))
                .findFirst()
                .orElseThrow(() -> CliException.usage(
                        times.isEmpty()
                                ? node + " has had no incident."
                                : "%s has no such incident. Give --incident one of: %s.".formatted(node, times)));
        return new IncidentReport(node, status, chosen)
                .report(Instant.now(), ClusterVersions.read(client, List.of(node)));
    }

    private static Report diagnosis(KubernetesClient client, String name) {
        ServiceDiagnosis found = Reads.named(client, ServiceDiagnosis.class, name)
                .orElseThrow(() -> CliException.usage(
                        "there is no ServiceDiagnosis %s in %s. The plugin deletes its own: use 'diagnose --report FILE'."
                                .formatted(name, client.getNamespace())));
        return DiagnosisReport.of(
                Diagnoses.withDetail(client, found),
                ClusterVersions.read(client, found.getStatus().nodes()));
    }
}
