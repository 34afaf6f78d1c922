package dev.flushpoint.cli.command;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.NodeChoice;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.diagnosis.DiagnosisSpecBuilder;
import dev.flushpoint.api.diagnosis.OutsideView;
import dev.flushpoint.api.diagnosis.PodRef;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.cli.base.ClusterVersions;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.view.DiagnosisReport;
import dev.flushpoint.cli.view.Terminal;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Way;
import dev.flushpoint.diagnosis.request.Target;
import dev.flushpoint.diagnosis.run.WayFinder;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Gatherers;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@CommandLine.Command(name = "diagnose", description = "Follow a request to its Service, and name the first broken hop.")
public final class DiagnoseCommand extends ClusterCommand {
    private static final int CONCURRENCY = 8;
    private static final int MOST_NODES = 20;
    private static final Duration LONGEST_WATCH = Duration.ofMinutes(5);
    private static final Pattern CLIENT = Pattern.compile(
            "(?:([^/]+)/)??(?:(pod|deployment|deploy|statefulset|sts|daemonset|ds|replicaset|rs|job)s?(?:\\.apps|\\.batch)?/)?([^/]+)");
    private static final Map<String, String> SHORT_KINDS =
            Map.of("deploy", "deployment", "sts", "statefulset", "ds", "daemonset", "rs", "replicaset");

    @Mixin
    private final Output output = new Output();

    @Mixin
    private final Timeout timeout = new Timeout();

    @Parameters(
            arity = "0..1",
            paramLabel = "TARGET",
            description =
                    "[NAMESPACE/]SERVICE, a DNS name or an address, each with an optional :PORT, or a URL. Without one, -n or -A lists the findings of every Service there.")
    private @Nullable String target;

    @Option(
            names = "--http-path",
            paramLabel = "PATH",
            description = "Send GET requests for this path, as a URL does. Default: only connect.")
    private @Nullable String httpPath;

    @Option(
            names = "--for",
            paramLabel = "DURATION",
            converter = Timeout.Parser.class,
            description = "Keep counting for this long, up to 5m, and watch the application's own connections.")
    private @Nullable Duration watched;

    @Mixin
    private final OutsideFlags outside = new OutsideFlags();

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
            paramLabel = "[NAMESPACE/]CLIENT",
            description =
                    "The pod where the request starts, or its workload, as deployment/web. Default namespace: the Service's.")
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

    private void checkFlags() {
        if (all && target != null) {
            throw CliException.usage("give either a Service, or another target, or -A.");
        }
        if (target == null && !all && connection().givenNamespace() == null) {
            throw CliException.usage("give either a Service, or another target, or -n or -A for every Service.");
        }
        if (target == null && (report != null || standalone.startsAgents())) {
            throw CliException.usage("--report and --image are for one Service. Name it, and leave out -A.");
        }
        if (target == null
                && (!nodes.isEmpty() || httpPath != null || outside.given() || from != null || watched != null)) {
            throw CliException.usage(
                    "a list of every Service's findings asks no node and sends nothing. Give a target, or leave out --node, --from, --http-path, --for and the flags for a URL.");
        }
        if (nodes.size() > MOST_NODES) {
            throw CliException.usage("a diagnosis takes at most %d nodes.".formatted(MOST_NODES));
        }
        if (from != null && outside.given()) {
            throw CliException.usage(
                    "--resolve, --cacert and -k are for requests from this machine. Leave them out, or --from.");
        }
        if (watched != null && (watched.toSeconds() < 1 || watched.compareTo(LONGEST_WATCH) > 0)) {
            throw CliException.usage("--for takes 1s to 5m.");
        }
    }

    @Override
    ExitCode run(KubernetesClient client) throws IOException {
        checkFlags();
        Terminal terminal = output.terminal();
        ReportFile page = report == null ? null : new ReportFile(report);
        boolean here = standalone.needed(client);
        Function<ServiceDiagnosis, Optional<ServiceDiagnosis>> run = draft -> diagnose(client, draft, terminal, here);
        List<Optional<ServiceDiagnosis>> results = target == null
                ? everyService(client)
                        .gather(Gatherers.mapConcurrent(CONCURRENCY, run))
                        .toList()
                : List.of(follow(client, parse(target), run));
        if (results.isEmpty() && !all) {
            throw CliException.other(
                    "the namespace %s has no Service. Check its name.".formatted(client.getNamespace()));
        }
        List<ServiceDiagnosis> done = results.stream().flatMap(Optional::stream).toList();
        if (output.forPeople() && target == null) {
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
        output.print(done, target == null);
        if (page != null) {
            ServiceDiagnosis only = done.getFirst();
            page.write(DiagnosisReport.of(
                    only, ClusterVersions.read(client, only.getStatus().nodes())));
            terminal.note("Wrote " + report);
        }
        ExitCode worst = done.stream().map(DiagnoseCommand::exitCode).reduce(ExitCode.GOOD, ExitCode::or);
        return done.size() < results.size() ? ExitCode.OTHER : worst;
    }

    /** With those that an Ingress or a route names, and that do not exist. */
    private Stream<ServiceDiagnosis> everyService(KubernetesClient client) {
        List<Service> services = (all ? client.services().inAnyNamespace() : client.services())
                .list()
                .getItems();
        Set<String> existing =
                services.stream().map(DiagnosisInput::qualifiedNameOf).collect(Collectors.toSet());
        Stream<ServiceRef> missing = WayFinder.routedServices(client).stream()
                .filter(each -> (all || each.namespace().equals(client.getNamespace()))
                        && !existing.contains(each.qualifiedName())
                        && Names.valid(each.namespace())
                        && each.name().length() <= 63)
                .map(each -> new ServiceRef(each.namespace(), each.name(), null))
                .distinct();
        Stream<ServiceRef> listed = services.stream()
                .map(Service::getMetadata)
                .filter(each -> !"flushpoint".equals(each.getLabels().get("app.kubernetes.io/name")))
                .map(each -> new ServiceRef(each.getNamespace(), each.getName(), null));
        return Stream.concat(listed, missing).map(each -> draft(each.namespace(), spec().service(each.name())));
    }

    private Target parse(String written) {
        try {
            return Target.parse(written, httpPath);
        } catch (IllegalArgumentException e) {
            throw CliException.usage(e.getMessage() + ".");
        }
    }

    /** Finds the namespace that the target leads to, and sends this machine's requests if it is the client. */
    private Optional<ServiceDiagnosis> follow(
            KubernetesClient client, Target asked, Function<ServiceDiagnosis, Optional<ServiceDiagnosis>> run) {
        DiagnosisSpecBuilder spec = spec();
        if (asked.form() == Target.Form.Service) {
            return run.apply(draft(
                    requireNonNullElse(asked.namespace(), client.getNamespace()),
                    spec.service(asked.host()).target(asked.port() == null ? null : asked.text())));
        }
        PodRef pod = spec.from();
        String home = pod == null ? client.getNamespace() : requireNonNullElse(pod.namespace(), client.getNamespace());
        List<String> addresses = new ArrayList<>();
        Way way = WayFinder.anywhere(client, home, asked, () -> {
            addresses.addAll(outside.addressesOf(asked));
            return addresses;
        });
        String namespace = way.namespace()
                .or(() -> Optional.of(home).filter(_ -> way.routing() != null))
                .orElseThrow(() -> CliException.other(way.problem() + "."));
        spec.target(asked.text());
        if (!way.entersFromOutside()) {
            return run.apply(draft(namespace, spec));
        }
        List<String> resolved = asked.form() == Target.Form.Address ? outside.addressesOf(asked) : addresses;
        if (pod != null || (asked.port() == null && way.routing() == null && asked.path() == null)) {
            return run.apply(draft(namespace, spec.outside(new OutsideView(resolved, null, List.of()))));
        }
        try (OutsideClient sender = new OutsideClient(asked, resolved, asked.tls() ? outside.trust() : null)) {
            return run.apply(draft(namespace, spec.outside(sender.send())));
        }
    }

    private static ExitCode exitCode(ServiceDiagnosis diagnosis) {
        return ExitCode.ofReady(diagnosis.getStatus().conditions());
    }

    private static Stream<List<String>> rows(ServiceDiagnosis diagnosis) {
        String namespace = diagnosis.getMetadata().getNamespace();
        String service = diagnosis.getSpec().asked();
        return diagnosis.getStatus().findings().stream()
                .map(found -> List.of(namespace, service, found.severity().name(), found.code(), found.evidence()));
    }

    /** In a list, a forbidden diagnosis (as in a terminating namespace) is skipped, and the others go on. */
    private Optional<ServiceDiagnosis> diagnose(
            KubernetesClient client, ServiceDiagnosis draft, Terminal terminal, boolean here) {
        Duration limit = timeout.or(Duration.ofMinutes(3).plus(requireNonNullElse(watched, Duration.ZERO)));
        try {
            if (here) {
                return Optional.of(standalone.run(client, draft, terminal, limit));
            }
            ServiceDiagnosis result = new ProgressWatcher(client, terminal, limit)
                    .follow(client.resource(draft).create());
            client.resource(result).delete();
            return Optional.of(result);
        } catch (KubernetesClientException e) {
            if (target != null || e.getCode() != HttpURLConnection.HTTP_FORBIDDEN) {
                throw e;
            }
            String name =
                    draft.getMetadata().getNamespace() + "/" + draft.getSpec().asked();
            terminal.note(name + " was not checked: " + e.getStatus().getMessage());
            return Optional.empty();
        }
    }

    /** The diagnosis has a time to live, so that it is deleted even if the command is interrupted. */
    private DiagnosisSpecBuilder spec() {
        return DiagnosisSpecBuilder.builder()
                .nodes(nodes.isEmpty() ? null : new NodeChoice(nodes, null, null))
                .apiOnly(target == null)
                .ttlAfterFinished("10m")
                .duration(watched == null ? null : Durations.format(watched))
                .from(from == null ? null : client(from))
                .httpPath(
                        httpPath == null ? null : Target.ofService("", httpPath).path());
    }

    private static ServiceDiagnosis draft(String namespace, DiagnosisSpecBuilder spec) {
        ServiceDiagnosis diagnosis = new ServiceDiagnosis();
        diagnosis.getMetadata().setGenerateName("diagnose-");
        diagnosis.getMetadata().setNamespace(namespace);
        diagnosis.setSpec(spec.build());
        return diagnosis;
    }

    /** Takes a kind in each of kubectl's spellings, as {@code deploy/web} and {@code deployment.apps/web}. */
    static PodRef client(String reference) {
        Matcher parts = CLIENT.matcher(reference);
        if (!parts.matches()) {
            throw CliException.usage(
                    "--from takes POD or NAMESPACE/POD, or a workload as in NAMESPACE/deployment/NAME, not '%s'."
                            .formatted(reference));
        }
        String kind =
                parts.group(2) == null ? "pod" : requireNonNullElse(SHORT_KINDS.get(parts.group(2)), parts.group(2));
        return kind.equals("pod")
                ? new PodRef(parts.group(3), parts.group(1), null)
                : new PodRef(null, parts.group(1), kind + "/" + parts.group(3));
    }
}
