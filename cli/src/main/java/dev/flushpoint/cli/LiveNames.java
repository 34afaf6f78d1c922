package dev.flushpoint.cli;

import dev.flushpoint.api.schedule.ExperimentSchedule;
import dev.flushpoint.cli.base.Experiments;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import picocli.CommandLine;

/** The cluster's names that an argument can take, for the shell's completion. */
final class LiveNames {
    private static final Duration PATIENCE = Duration.ofSeconds(3);

    private LiveNames() {}

    /**
     * Empty if the cluster cannot be asked, since a shell has no place for an error.
     *
     * @param label the argument's, as the help shows it
     * @param words the command line, with any flags that choose the cluster and the namespace
     */
    static List<String> of(String label, String[] words) {
        Function<KubernetesClient, List<? extends HasMetadata>> list = switch (label) {
            case "NODE" -> client -> client.nodes().list().getItems();
            case "TARGET", "[NAMESPACE/]NAME[:PORT]" ->
                client -> client.services().list().getItems();
            case "[NAMESPACE/]CLIENT" -> client -> client.pods().list().getItems();
            case "SCHEDULE" ->
                client -> client.resources(ExperimentSchedule.class).list().getItems();
            case "EXPERIMENT", "SCHEDULE|BEFORE" -> client -> new Experiments(client).all();
            default -> null;
        };
        return list == null
                ? List.of()
                : CompletableFuture.supplyAsync(() -> {
                            Main flags = new Main();
                            new CommandLine(flags)
                                    .setUnmatchedArgumentsAllowed(true)
                                    .parseArgs(Arrays.copyOf(words, words.length - 1));
                            try (KubernetesClient client = flags.open()) {
                                return list.apply(client).stream()
                                        .map(object -> object.getMetadata().getName())
                                        .toList();
                            } catch (IOException e) {
                                throw new UncheckedIOException(e);
                            }
                        })
                        .exceptionally(_ -> List.of())
                        .completeOnTimeout(List.of(), PATIENCE.toSeconds(), TimeUnit.SECONDS)
                        .join();
    }
}
