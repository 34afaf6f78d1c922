package dev.flushpoint.cli.command;

import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.base.Experiments;
import dev.flushpoint.cli.view.HtmlReport;
import dev.flushpoint.cli.view.MarkdownReport;
import dev.flushpoint.cli.view.Report;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@CommandLine.Command(name = "report", description = "Write an experiment's results as one page, for a postmortem.")
public final class ReportCommand extends ClusterCommand {
    private static final int NODES = 20;

    @Parameters(paramLabel = "NAME", description = "An experiment's name, or KIND/NAME.")
    private String name = "";

    @Option(
            names = {"-o", "--output"},
            required = true,
            paramLabel = "FILE",
            description = "Ends in .html or .md.")
    private Path file = Path.of("");

    @Override
    ExitCode run(KubernetesClient client) throws IOException {
        String ending = file.toString().toLowerCase(Locale.ROOT).replaceFirst(".*\\.", "");
        if (!ending.matches("html?|md|markdown")) {
            throw CliException.usage("the file's extension picks the format. Name it like report.html or report.md.");
        }
        Experiments experiments = new Experiments(client);
        Experiment<?, ?> experiment = experiments.named(name);
        String spec = client.getKubernetesSerialization().asYaml(experiment.getSpec());
        List<NodeRun> runs = experiments.runs(experiment).stream().limit(NODES).toList();
        Report report = new Report(experiment, runs, spec.replaceFirst("^---\n", ""));
        Files.writeString(file, ending.startsWith("htm") ? HtmlReport.of(report) : MarkdownReport.of(report));
        System.out.println("Wrote " + file);
        return ExitCode.GOOD;
    }
}
