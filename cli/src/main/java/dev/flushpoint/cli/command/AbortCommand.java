package dev.flushpoint.cli.command;

import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Text;
import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.base.Experiments;
import dev.flushpoint.cli.base.OperatorLease;
import dev.flushpoint.cli.view.Terminal;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@CommandLine.Command(name = "abort", description = "Stop experiments, and wait until their nodes are restored.")
public final class AbortCommand extends ClusterCommand {
    @Mixin
    private final Output output = new Output();

    @Parameters(arity = "0..*", paramLabel = "EXPERIMENT", description = "An experiment's name, or KIND/NAME.")
    private List<String> names = new ArrayList<>();

    @Option(names = "--all", description = "Every experiment that has not ended.")
    private boolean all;

    @Option(
            names = "--force",
            description =
                    "For when the operator is gone for good: end the experiments without it, so that they can be deleted. It needs an administrator's rights.")
    private boolean force;

    @Mixin
    private final Timeout timeout = new Timeout();

    @Override
    ExitCode run(KubernetesClient client) {
        if (all != names.isEmpty()) {
            throw CliException.usage("give either an experiment's name or --all.");
        }
        Experiments experiments = new Experiments(client);
        Terminal terminal = output.terminal();
        Predicate<Experiment<?, ?>> running = each -> each.getStatus().verdict() == null;
        Predicate<Experiment<?, ?>> open = running.or(each -> force && each.hasFinalizer(Names.FINALIZER));
        List<Experiment<?, ?>> chosen = all
                ? experiments.all().stream().filter(open).toList()
                : names.stream().<Experiment<?, ?>>map(experiments::named).toList();
        if (force && new OperatorLease(client).awaitRenewal(OperatorLease.AWAY_AFTER)) {
            throw CliException.usage(
                    "the operator is running, and will restore the nodes and check them. Leave out --force.");
        }
        // Queued experiments are aborted first, because ending a running fault would start the next in the queue.
        chosen.stream()
                .filter(running)
                .sorted(Comparator.comparingInt(
                        each -> each.getStatus().ordered().size()))
                .forEach(experiments::abort);
        List<Experiment<?, ?>> ended = chosen.stream()
                .<Experiment<?, ?>>map(each -> force
                        ? experiments.abandon(each)
                        : new ProgressWatcher(client, terminal, timeout.or(Duration.ZERO)).follow(each))
                .toList();
        if (output.forPeople()) {
            for (Experiment<?, ?> each : ended) {
                ExperimentStatus<?> status = each.getStatus();
                String summary = Text.printable(String.valueOf(status.summary()));
                terminal.print(Experiments.reference(each) + ": " + status.verdict() + ": " + summary);
            }
            if (ended.isEmpty()) {
                terminal.print("No experiment is running.");
            }
        }
        output.print(ended, all);
        return ended.stream().allMatch(each -> each.getStatus().restored()) ? ExitCode.GOOD : ExitCode.OTHER;
    }
}
