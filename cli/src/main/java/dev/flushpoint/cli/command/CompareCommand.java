package dev.flushpoint.cli.command;

import dev.flushpoint.api.Text;
import dev.flushpoint.api.schedule.ExperimentSchedule;
import dev.flushpoint.cli.base.ClusterVersions;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.base.Experiments;
import dev.flushpoint.cli.history.Comparison;
import dev.flushpoint.cli.history.StoredRuns;
import dev.flushpoint.cli.view.ComparisonReport;
import dev.flushpoint.cli.view.Terminal;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@CommandLine.Command(
        name = "compare",
        description =
                "Compare two experiments, or a schedule's runs before and after a change of kube-proxy's version or mode.",
        footer = "%nExit codes: 0 no worse; 1 worse; 2 a usage error; 3 nothing to compare.")
public final class CompareCommand extends ClusterCommand {
    @Parameters(
            index = "0",
            paramLabel = "SCHEDULE|BEFORE",
            description = "An ExperimentSchedule, or the earlier of two experiments.")
    private String first = "";

    @Parameters(index = "1", arity = "0..1", paramLabel = "AFTER", description = "The later experiment.")
    private @Nullable String second;

    @Option(
            names = "--report",
            paramLabel = "FILE",
            description = "Also write the comparison as one page. Ends in .html or .md.")
    private @Nullable Path report;

    @Mixin
    private final Output output = new Output();

    @Override
    ExitCode run(KubernetesClient client) throws IOException {
        ReportFile page = report == null ? null : new ReportFile(report);
        Comparison comparison = compare(client);
        ComparisonReport view = new ComparisonReport(comparison);
        Terminal terminal = output.terminal();
        ExitCode exit = comparison.outcome().exit();
        if (output.forPeople()) {
            if (!comparison.groups().isEmpty()) {
                terminal.table(view.table());
                terminal.print("");
            }
            comparison.caveats().forEach(caveat -> terminal.print(Text.printable(caveat)));
            terminal.verdict(exit, comparison.outcome().name(), comparison.reason());
        }
        output.print(comparison);
        if (page != null) {
            List<String> nodes = comparison.groups().stream()
                    .flatMap(group -> Stream.ofNullable(group.runs().getFirst().node()))
                    .distinct()
                    .toList();
            page.write(view.report(ClusterVersions.read(client, nodes)));
            terminal.note("Wrote " + report);
        }
        return exit;
    }

    private Comparison compare(KubernetesClient client) {
        if (second != null) {
            Experiments experiments = new Experiments(client);
            return Comparison.ofRuns(experiments.named(first), experiments.named(second));
        }
        ExperimentSchedule schedule = StoredRuns.schedule(client, first);
        return Comparison.ofUpgrade(
                schedule.getMetadata().getName(), schedule.getStatus().history());
    }
}
