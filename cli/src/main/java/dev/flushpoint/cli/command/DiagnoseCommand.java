package dev.flushpoint.cli.command;

import dev.flushpoint.api.NodeChoice;
import dev.flushpoint.api.diagnosis.DiagnosisSpec;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.view.DiagnosisView;
import dev.flushpoint.cli.view.Terminal;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Gatherers;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@CommandLine.Command(name = "diagnose", description = "Walk the path to a Service, and name the first broken hop.")
public final class DiagnoseCommand extends ClusterCommand {
    private static final int AT_ONCE = 8;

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

    @Override
    ExitCode run(KubernetesClient client) {
        if (all && !nodes.isEmpty()) {
            throw new CliException(ExitCode.USAGE, "-A asks no node. Leave out --node, or name a Service.");
        }
        if (all == (service != null)) {
            throw new CliException(ExitCode.USAGE, "give either a Service or -A.");
        }
        Terminal terminal = output.terminal();
        List<ServiceDiagnosis> drafts = service != null
                ? List.of(draft(service.replaceFirst("^(svc|services?)/", ""), client.getNamespace()))
                : client
                        .services()
                        .inAnyNamespace()
                        .withoutLabel("app.kubernetes.io/name", "flushpoint")
                        .list()
                        .getItems()
                        .stream()
                        .map(each -> draft(
                                each.getMetadata().getName(), each.getMetadata().getNamespace()))
                        .toList();
        List<ServiceDiagnosis> done = drafts.stream()
                .gather(Gatherers.mapConcurrent(AT_ONCE, draft -> diagnose(client, draft, terminal)))
                .flatMap(Optional::stream)
                .toList();
        if (output.forPeople() && all) {
            terminal.table(Stream.concat(
                            Stream.of(List.of("NAMESPACE", "SERVICE", "SEVERITY", "CODE", "EVIDENCE")),
                            done.stream()
                                    .flatMap(each -> each.getStatus().findings().stream()
                                            .map(found -> List.of(
                                                    each.getMetadata().getNamespace(),
                                                    each.getSpec().service(),
                                                    found.severity().name(),
                                                    found.code(),
                                                    found.evidence()))))
                    .toList());
            done.stream()
                    .filter(each -> ExitCode.ofReady(each.getStatus().conditions()) == ExitCode.OTHER)
                    .forEach(each ->
                            terminal.note(String.valueOf(each.getStatus().summary())));
            terminal.print("\nServices read: %d. No node was asked.".formatted(done.size()));
        } else if (output.forPeople()) {
            new DiagnosisView(terminal).print(done.getFirst().getStatus());
            terminal.print(terminal.paint(
                    Terminal.Color.BOLD,
                    String.valueOf(done.getFirst().getStatus().summary())));
        }
        output.print(done, all);
        ExitCode found = done.stream()
                .map(each -> ExitCode.ofReady(each.getStatus().conditions()))
                .reduce(ExitCode.GOOD, ExitCode::or);
        return done.size() < drafts.size() ? ExitCode.OTHER : found;
    }

    /** Among many, a Service that may not be diagnosed, as in a namespace that is being deleted, does not cost the others' results. */
    private Optional<ServiceDiagnosis> diagnose(KubernetesClient client, ServiceDiagnosis draft, Terminal terminal) {
        try {
            ServiceDiagnosis result = new ProgressWatcher(client, terminal, timeout.or(Duration.ofMinutes(3)))
                    .follow(client.resource(draft).create());
            client.resource(result).delete();
            return Optional.of(result);
        } catch (KubernetesClientException e) {
            if (!all || e.getCode() != HttpURLConnection.HTTP_FORBIDDEN) {
                throw e;
            }
            terminal.note("%s/%s was not checked: %s"
                    .formatted(
                            draft.getMetadata().getNamespace(),
                            draft.getSpec().service(),
                            e.getStatus().getMessage()));
            return Optional.empty();
        }
    }

    /** The time to live covers a command that is interrupted. */
    private ServiceDiagnosis draft(String reference, String namespace) {
        int slash = reference.indexOf('/');
        ServiceDiagnosis diagnosis = new ServiceDiagnosis();
        diagnosis.setMetadata(new ObjectMetaBuilder()
                .withGenerateName("diagnose-")
                .withNamespace(slash < 0 ? namespace : reference.substring(0, slash))
                .build());
        diagnosis.setSpec(new DiagnosisSpec(
                reference.substring(slash + 1),
                nodes.isEmpty() ? null : new NodeChoice(nodes, null, null),
                all,
                "10m"));
        return diagnosis;
    }
}
