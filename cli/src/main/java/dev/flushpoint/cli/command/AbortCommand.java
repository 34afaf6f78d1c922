package dev.flushpoint.cli.command;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.cli.Exit;
import dev.flushpoint.cli.Experiments;
import dev.flushpoint.cli.Follower;
import dev.flushpoint.cli.Problem;
import dev.flushpoint.cli.view.Terminal;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@CommandLine.Command(name = "abort", description = "Stop experiments, and wait until their nodes are restored.")
public final class AbortCommand extends ClusterCommand {
    @Mixin
    private final Output output = new Output();

    @Parameters(arity = "0..*", paramLabel = "NAME", description = "An experiment's name, or KIND/NAME.")
    private List<String> names = new ArrayList<>();

    @Option(names = "--all", description = "Every experiment that has not ended.")
    private boolean all;

    @Override
    Exit run(KubernetesClient client) {
        if (all != names.isEmpty()) {
            throw new Problem(Exit.USAGE, "give either an experiment's name or --all.");
        }
        Experiments experiments = new Experiments(client);
        Terminal terminal = output.terminal();
        List<Experiment<?, ?>> chosen = all
                ? experiments.all().stream()
                        .filter(each -> each.getStatus().verdict() == null)
                        .toList()
                : names.stream().<Experiment<?, ?>>map(experiments::named).toList();
        // Those that wait go first, or ending a fault would start the next.
        chosen.stream()
                .filter(each -> each.getStatus().verdict() == null)
                .sorted(Comparator.comparingInt(
                        each -> each.getStatus().ordered().size()))
                .forEach(experiments::abort);
        List<Experiment<?, ?>> ended = chosen.stream()
                .<Experiment<?, ?>>map(new Follower(client, terminal)::follow)
                .toList();
        if (output.forPeople()) {
            ended.forEach(each -> terminal.print("%s: %s: %s"
                    .formatted(
                            Experiments.reference(each),
                            each.getStatus().verdict(),
                            Terminal.plain(String.valueOf(each.getStatus().summary())))));
            if (ended.isEmpty()) {
                terminal.print("No experiment is running.");
            }
        }
        output.print(ended, all);
        return ended.stream().allMatch(each -> Condition.holds(each.getStatus().conditions(), ConditionType.Restored))
                ? Exit.GOOD
                : Exit.OTHER;
    }
}
