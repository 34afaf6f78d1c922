package dev.flushpoint.cli.command;

import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.cli.base.Manifests;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Option;

@CommandLine.Command(
        name = "run",
        description =
                "Create the experiments or diagnoses in a file, and follow each to its end. Ctrl-C aborts, and waits for the restore.")
public final class RunCommand extends CreateAndWaitCommand {
    @Option(
            names = {"-f", "--filename"},
            required = true,
            paramLabel = "FILE",
            description = "YAML or JSON; - is standard input.")
    private List<Path> files = new ArrayList<>();

    @Override
    List<GenericKubernetesResource> manifests(String namespace) throws IOException {
        List<GenericKubernetesResource> all = new ArrayList<>();
        for (Path file : files) {
            if (Files.isDirectory(file)) {
                throw CliException.usage(file + " is a folder. Give -f once for each file.");
            }
            boolean piped = file.toString().equals("-");
            byte[] bytes = piped ? System.in.readAllBytes() : Files.readAllBytes(file);
            all.addAll(Manifests.read(bytes, piped ? "standard input" : file.toString()));
        }
        return all;
    }
}
