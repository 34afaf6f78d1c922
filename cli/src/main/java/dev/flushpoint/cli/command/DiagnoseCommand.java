package dev.flushpoint.cli.command;

import dev.flushpoint.api.NodeChoice;
import dev.flushpoint.api.diagnosis.DiagnosisSpec;
import dev.flushpoint.api.diagnosis.PodRef;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.cli.base.ClusterVersions;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.view.DiagnosisReport;
import dev.flushpoint.cli.view.Terminal;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Gatherers;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@CommandLine.Command(name = "diagnose", description = "Check the path to a Service, and name the first broken hop.")
public final class DiagnoseCommand extends ClusterCommand {
    private static final int CONCURRENCY = 8;
    private static final int MOST_NODES = 20;

    @Mixin
    private final Output output = new Output();

    @Mixin
    private final Timeout timeout = new Timeout();

    @Parameters(arity = "0..1", paramLabel = "SERVICE", description = "NAME, or NAMESPACE/NAME.")
    private @Nullable String service;

    @Option(
            names = {"-A", "--all-namespaces"},
            description = "List the findings of every Service, from the API alone.")
    private boolean all;

    @Option(
            names = "--node",
            paramLabel = "NODE",
            split = ",",
            description = "The nodes to look from. Default: a sample.")
    private List<String> nodes = new ArrayList<>();

    @Option(
            names = "--from",
            paramLabel = "[NAMESPACE/]POD",
            description = "The pod that cannot reach the Service. Default namespace: the Service's.")
    private @Nullable String from;

    @Option(names = "--risks", description = "Also list the risks that have nothing to do with a failure.")
    private boolean risks;

    @Option(
            names = "--report",
            paramLabel = "FILE",
            description = "Also write the result as one page. Ends in .html or .md.")
    private @Nullable Path report;

    @Mixin
    private final StandaloneDiagnosis standalone = new StandaloneDiagnosis();

    @Override
    ExitCode run(KubernetesClient client) throws IOException {
        if (all && (report != null || standalone.startsAgents())) {
            throw CliException.usage("--report and --image are for one Service. Leave out -A, and name it.");
        }
        if (nodes.size() > MOST_NODES) {
            throw CliException.usage("a diagnosis takes at most %d nodes.".formatted(MOST_NODES));
        }
        if (all && !nodes.isEmpty()) {
            throw CliException.usage("-A asks no node. Leave out --node, or name a Service.");
        }
        if (all && from != null) {
            throw CliException.usage("-A sends no probes. Leave out --from, or name a Service.");
        }
        if (all == (service != null)) {
            throw CliException.usage("give either a Service or -A.");
        }
        Terminal terminal = output.terminal();
        ReportFile page = report == null ? null : new ReportFile(report);
        boolean here = standalone.needed(client);
        List<ServiceDiagnosis> drafts = service == null
                ? everyService(client)
                : List.of(draft(service.replaceFirst("^(svc|services?)/", ""), client.getNamespace()));
        List<ServiceDiagnosis> done = drafts.stream()
                .gather(Gatherers.mapConcurrent(CONCURRENCY, draft -> diagnose(client, draft, terminal, here)))
                .flatMap(Optional::stream)
                .toList();
        if (output.forPeople() && all) {
            List<String> heading = List.of("NAMESPACE", "SERVICE", "SEVERITY", "CODE", "EVIDENCE");
            terminal.table(heading, done.stream().flatMap(DiagnoseCommand::rows));
            done.stream()
                    .filter(each -> exitCode(each) == ExitCode.OTHER)
                    .map(each -> String.valueOf(each.getStatus().summary()))
                    .forEach(terminal::note);
            terminal.print("\nServices read: %d. No node was asked.".formatted(done.size()));
        } else if (output.forPeople()) {
            new DiagnosisReport(done.getFirst(), terminal).print(risks);
        }
        output.print(done, all);
        if (page != null) {
            ServiceDiagnosis only = done.getFirst();
            page.write(DiagnosisReport.of(
                    only, ClusterVersions.read(client, only.getStatus().nodes())));
            terminal.note("Wrote " + report);
        }
        ExitCode worst = done.stream().map(DiagnoseCommand::exitCode).reduce(ExitCode.GOOD, ExitCode::or);
        return done.size() < drafts.size() ? ExitCode.OTHER : worst;
    }

    private List<ServiceDiagnosis> everyService(KubernetesClient client) {
        var services = client.services().inAnyNamespace().withoutLabel("app.kubernetes.io/name", "flushpoint");
        return services.list().getItems().stream()
                .map(Service::getMetadata)
                .map(each -> draft(each.getName(), each.getNamespace()))
                .toList();
    }

    private static ExitCode exitCode(ServiceDiagnosis diagnosis) {
        return ExitCode.ofReady(diagnosis.getStatus().conditions());
    }

    private static Stream<List<String>> rows(ServiceDiagnosis diagnosis) {
        String namespace = diagnosis.getMetadata().getNamespace();
        String service = diagnosis.getSpec().service();
        return diagnosis.getStatus().findings().stream()
                .map(found -> List.of(namespace, service, found.severity().name(), found.code(), found.evidence()));
    }

    /** With -A, a forbidden diagnosis (as in a terminating namespace) is skipped, and the others go on. */
    private Optional<ServiceDiagnosis> diagnose(
            KubernetesClient client, ServiceDiagnosis draft, Terminal terminal, boolean here) {
        Duration limit = timeout.or(Duration.ofMinutes(3));
        try {
            if (here) {
                return Optional.of(standalone.run(client, draft, terminal, limit));
            }
            ServiceDiagnosis result = new ProgressWatcher(client, terminal, limit)
                    .follow(client.resource(draft).create());
            client.resource(result).delete();
            return Optional.of(result);
        } catch (KubernetesClientException e) {
            if (!all || e.getCode() != HttpURLConnection.HTTP_FORBIDDEN) {
                throw e;
            }
            String name =
                    draft.getMetadata().getNamespace() + "/" + draft.getSpec().service();
            terminal.note(name + " was not checked: " + e.getStatus().getMessage());
            return Optional.empty();
        }
    }

    /** The diagnosis has a time to live, so that it is deleted even if the command is interrupted. */
    private ServiceDiagnosis draft(String reference, String namespace) {
        int slash = reference.indexOf('/');
        ServiceDiagnosis diagnosis = new ServiceDiagnosis();
        diagnosis.getMetadata().setGenerateName("diagnose-");
        diagnosis.getMetadata().setNamespace(slash < 0 ? namespace : reference.substring(0, slash));
        NodeChoice choice = nodes.isEmpty() ? null : new NodeChoice(nodes, null, null);
        diagnosis.setSpec(
                new DiagnosisSpec(reference.substring(slash + 1), choice, all, "10m", from == null ? null : pod(from)));
        return diagnosis;
    }

    /** Also takes {@code pod/NAME}, as {@code kubectl get -o name} prints it. */
    static PodRef pod(String reference) {
        Matcher parts = Pattern.compile("(?:pods?/|([^/]+)/)?([^/]+)").matcher(reference);
        if (!parts.matches()) {
            throw CliException.usage("--from takes POD or NAMESPACE/POD, not '%s'.".formatted(reference));
        }
        return new PodRef(parts.group(2), parts.group(1));
    }
}
