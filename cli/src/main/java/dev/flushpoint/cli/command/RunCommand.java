package dev.flushpoint.cli.command;

import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.api.registry.Kinds;
import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.cli.base.Manifests;
import dev.flushpoint.cli.history.StoredRuns;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;

@CommandLine.Command(
        name = "run",
        description =
                "Create the experiments or diagnoses in a file, and follow each to its end. Ctrl-C aborts, and waits for the restore.")
public final class RunCommand extends CreateAndWaitCommand {
    @Option(
            names = {"-f", "--filename"},
            paramLabel = "FILE",
            description = "YAML or JSON; - is standard input.")
    private List<Path> files = new ArrayList<>();

    @Option(
            names = "--schedule",
            paramLabel = "NAME",
            description = "In place of a file, run this schedule's experiment once, now. It does not join the history.")
    private @Nullable String schedule;

    @Override
    List<GenericKubernetesResource> manifests(KubernetesClient client) throws IOException {
        if (files.isEmpty() == (schedule == null)) {
            throw CliException.usage("give either -f FILE or --schedule NAME.");
        }
        if (schedule != null) {
            return List.of(experimentOf(client, schedule));
        }
        List<GenericKubernetesResource> all = new ArrayList<>();
        for (Path file : files) {
            if (Files.isDirectory(file)) {
                throw CliException.usage(file + " is a folder. Give -f once for each file.");
            }
            boolean piped = file.toString().equals("-");
            InputStream content = piped ? System.in : Files.newInputStream(file);
            try (InputStream _ = piped ? null : content) {
                all.addAll(Manifests.read(content, piped ? "standard input" : file.toString()));
            }
        }
        all.stream()
                .filter(manifest -> manifest.getKind().equals(HasMetadata.getKind(ServiceDiagnosis.class)))
                .forEach(connection()::requireSameNamespace);
        return all;
    }

    private static GenericKubernetesResource experimentOf(KubernetesClient client, String schedule) {
        Map<String, Map<String, Object>> template =
                StoredRuns.schedule(client, schedule).getSpec().template();
        Class<?> kind = Kinds.ofTemplate(template)
                .orElseThrow(() -> CliException.usage("this plugin does not know that schedule's kind: upgrade it."));
        return manifest(
                kind, null, schedule + "-manual-", template.values().iterator().next());
    }
}
