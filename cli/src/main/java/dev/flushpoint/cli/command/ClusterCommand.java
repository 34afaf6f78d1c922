package dev.flushpoint.cli.command;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.cli.ExitCode;
import dev.flushpoint.cli.Main;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** A subcommand that talks to a cluster. */
abstract class ClusterCommand implements Callable<Integer> {
    @CommandLine.ParentCommand
    private @Nullable Main main;

    @Override
    public final Integer call() throws IOException {
        try (KubernetesClient client = requireNonNull(main).connection().open()) {
            return run(client).code();
        }
    }

    abstract ExitCode run(KubernetesClient client) throws IOException;
}
