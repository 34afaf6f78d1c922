package dev.flushpoint.cli.command;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.connection.ConnectionFlags;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** A subcommand that talks to a cluster. */
abstract class ClusterCommand implements Callable<Integer> {
    @CommandLine.ParentCommand
    private @Nullable ConnectionFlags connection;

    @Override
    public final Integer call() throws IOException {
        try (KubernetesClient client = connection().open()) {
            return run(client).code();
        }
    }

    final ConnectionFlags connection() {
        return requireNonNull(connection);
    }

    abstract ExitCode run(KubernetesClient client) throws IOException;
}
