package dev.flushpoint.cli.command;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.registry.Kinds;
import dev.flushpoint.api.schedule.ExperimentSchedule;
import dev.flushpoint.cli.audit.Audit;
import dev.flushpoint.cli.audit.ClusterState;
import dev.flushpoint.cli.audit.GameDay;
import dev.flushpoint.cli.audit.Risk;
import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.view.AuditReport;
import dev.flushpoint.cli.view.Terminal;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.BufferedReader;
import java.io.Console;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@CommandLine.Command(
        name = "audit",
        description =
                "Rank the cluster's risks, each with the change to make and its proof. It needs nothing installed.",
        footer =
                "%nExit codes: 0 no HIGH risk; 1 a HIGH risk, or a Failed experiment; 2 a usage error; 3 something was not seen.")
public final class AuditCommand extends ClusterCommand {
    @Mixin
    private final Output output = new Output();

    @Option(
            names = "--run",
            description =
                    "Also run a flush and a load on conntrack, on one opted-in node of each kind. On a terminal it asks first.")
    private boolean run;

    @Option(names = "--report", paramLabel = "FILE", description = "Also write one page. Ends in .html or .md.")
    private @Nullable Path report;

    @Option(
            names = "--schedule",
            paramLabel = "CRON",
            description = "Only print the schedules that repeat those experiments.")
    private @Nullable String schedule;

    /** What -o prints. */
    record Result(List<Risk> risks, List<String> fine, List<String> notSeen, List<Experiment<?, ?>> experiments) {}

    @Override
    ExitCode run(KubernetesClient client) throws IOException {
        if (schedule != null && (run || report != null)) {
            throw CliException.usage("--schedule only prints. Leave out --run and --report.");
        }
        ReportFile page = report == null ? null : new ReportFile(report);
        ClusterState cluster = ClusterState.read(client, connection().givenNamespace());
        if (schedule != null) {
            for (GameDay.Step step : steps(cluster)) {
                System.out.print(client.getKubernetesSerialization().asYaml(scheduleOf(step, schedule)));
            }
            return ExitCode.GOOD;
        }
        Audit audit = Audit.of(cluster);
        Terminal terminal = output.terminal();
        AuditReport view = new AuditReport(audit);
        if (output.forPeople()) {
            view.print(terminal);
        }
        List<GameDay.Step> steps = run ? steps(cluster) : List.of();
        List<Experiment<?, ?>> done = run ? runAll(client, steps, terminal) : List.of();
        output.print(new Result(audit.risks(), audit.fine(), audit.notSeen(), done));
        if (page != null) {
            List<AuditReport.Tested> tested = new ArrayList<>();
            for (int i = 0; i < done.size(); i++) {
                tested.add(new AuditReport.Tested(steps.get(i), done.get(i), ReportCommand.of(client, done.get(i))));
            }
            page.write(view.page(cluster, tested, steps.size()));
            terminal.note("Wrote " + report);
        }
        return done.size() < steps.size()
                ? ExitCode.OTHER
                : done.stream()
                        .map(each -> ExitCode.of(each.getStatus().verdict()))
                        .reduce(audit.exit(), ExitCode::or);
    }

    private static List<GameDay.Step> steps(ClusterState cluster) {
        List<GameDay.Step> steps = GameDay.of(cluster);
        if (steps.isEmpty()) {
            throw CliException.other(
                    "no node with an agent has opted in to faults. Install the chart, and run 'kubectl label node NODE %s=true'."
                            .formatted(Names.ALLOW_FAULTS));
        }
        return steps;
    }

    /** They share a time, and so each may wait for the others. */
    private static GenericKubernetesResource scheduleOf(GameDay.Step step, String cron) {
        String name = "audit-%s-%s".formatted(step.verb(), step.node());
        return CreateAndWaitCommand.manifest(
                ExperimentSchedule.class,
                name.length() <= 40 && !name.contains(".") ? name : Names.withHash("audit-" + step.verb(), step.node()),
                "",
                new TreeMap<>(Map.of(
                        "schedule",
                        cron,
                        "startingDeadline",
                        "1h",
                        "template",
                        Map.of(Kinds.templateField(step.kind()), step.spec()))));
    }

    /** After an abort or an error, no further fault is started. */
    private List<Experiment<?, ?>> runAll(KubernetesClient client, List<GameDay.Step> steps, Terminal terminal)
            throws IOException {
        steps.forEach(step -> terminal.note("On %s: %s.".formatted(step.node(), step.plan())));
        if (!confirmed(steps.size())) {
            terminal.note("Nothing was run.");
            return List.of();
        }
        ProgressWatcher watcher = new ProgressWatcher(client, terminal, Duration.ZERO).catchingInterrupts();
        List<Experiment<?, ?>> done = new ArrayList<>();
        for (GameDay.Step step : steps) {
            GenericKubernetesResource manifest =
                    CreateAndWaitCommand.manifest(step.kind(), null, "audit-%s-".formatted(step.verb()), step.spec());
            manifest.getMetadata().setLabels(Map.of(Names.GROUP + "/audit", "true"));
            Experiment<?, ?> ended = watcher.follow((Experiment<?, ?>) CreateAndWaitCommand.create(client, manifest));
            done.add(ended);
            Verdict verdict = requireNonNull(ended.getStatus().verdict());
            if (output.forPeople()) {
                terminal.verdict(
                        ExitCode.of(verdict),
                        verdict.name(),
                        String.valueOf(ended.getStatus().summary()));
            }
            if (watcher.interrupted() || verdict == Verdict.Aborted || verdict == Verdict.Error) {
                break;
            }
        }
        return done;
    }

    /** It asks if the input is a terminal. Java's console also needs the output to be one, and that may be piped. */
    private static boolean confirmed(int experiments) throws IOException {
        Path input = Path.of("/proc/self/fd/0");
        boolean terminal = Files.isSymbolicLink(input)
                ? Files.readSymbolicLink(input).toString().matches("/dev/(pts/|tty).*")
                : Optional.ofNullable(System.console())
                        .filter(Console::isTerminal)
                        .isPresent();
        if (!terminal) {
            return true;
        }
        System.err.printf("Run these %d experiments, one after another? [y/N] ", experiments);
        return String.valueOf(new BufferedReader(new InputStreamReader(System.in, Charset.defaultCharset())).readLine())
                .strip()
                .matches("(?i)y(es)?");
    }
}
