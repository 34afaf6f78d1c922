package dev.flushpoint.cli.command;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.base.NodeDataplanes;
import dev.flushpoint.cli.base.NodeDataplanes.Coverage;
import dev.flushpoint.cli.view.Terminal;
import dev.flushpoint.cli.view.Terminal.Color;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@CommandLine.Command(
        name = "nodes",
        description = "Show each node's kube-proxy, rules, probes and conntrack use, and what is wrong there.")
public final class NodesCommand extends ClusterCommand {
    @Mixin
    private final Output output = new Output();

    @Parameters(arity = "0..*", paramLabel = "NODE", description = "Only these nodes.")
    private List<String> names = new ArrayList<>();

    @Option(
            names = {"-l", "--selector"},
            paramLabel = "LABELS",
            description = "Only the nodes with these labels.")
    private @Nullable String selector;

    @Option(
            names = "--mode",
            paramLabel = "MODE",
            description = "Only the nodes in this mode: ${COMPLETION-CANDIDATES}.")
    private ProxyInfo.@Nullable Mode mode;

    @Option(
            names = "--unhealthy",
            description = "List only the nodes with a condition that is not true. The totals still count all.")
    private boolean unhealthy;

    @Override
    ExitCode run(KubernetesClient client) {
        Coverage coverage = chosen(client);
        List<NodeDataplane> nodes = coverage.nodes();
        List<NodeDataplane> shown = nodes.stream()
                .filter(node -> !unhealthy || NodeDataplanes.health(node) != ExitCode.GOOD)
                .toList();
        List<ExitCode> health = nodes.stream().map(NodeDataplanes::health).toList();
        if (output.forPeople()) {
            Terminal terminal = output.terminal();
            terminal.table(
                    List.of(
                            "NAME",
                            "MODE",
                            "VERSION",
                            "SYNC-PERIOD",
                            "RULES",
                            "PROXY",
                            "CONNTRACK",
                            "LAST-INCIDENT",
                            "SERVICES",
                            "CHECKED"),
                    shown.stream().map(NodesCommand::row));
            explain(shown, terminal);
            Text.grouped(coverage.leftOut()).forEach(line -> terminal.print("\nNot counted: " + Text.printable(line)));
            terminal.print("\nNodes: %d. Healthy: %d. With a problem: %d. Not known: %d."
                    .formatted(
                            nodes.size(),
                            Collections.frequency(health, ExitCode.GOOD),
                            Collections.frequency(health, ExitCode.FAILED),
                            Collections.frequency(health, ExitCode.OTHER)));
        }
        output.print(
                shown.stream()
                        .filter(node -> node.getMetadata().getUid() != null)
                        .toList(),
                true);
        if (health.contains(ExitCode.FAILED)) {
            return ExitCode.FAILED;
        }
        // Nothing is known of a node that was asked for by name and has no agent.
        return names.stream().anyMatch(coverage.leftOut()::containsKey)
                ? ExitCode.OTHER
                : health.stream().reduce(ExitCode::or).orElse(ExitCode.OTHER);
    }

    private Coverage chosen(KubernetesClient client) {
        Coverage all = NodeDataplanes.read(client);
        Set<String> wanted = new HashSet<>(all.leftOut().keySet());
        all.nodes().forEach(node -> wanted.add(nameOf(node)));
        for (String name : names) {
            if (!wanted.contains(name)) {
                throw CliException.usage(
                        "there is no Linux node '%s'. Choose one from 'kubectl get nodes'.".formatted(name));
            }
        }
        if (!names.isEmpty()) {
            wanted.retainAll(names);
        }
        if (selector != null) {
            wanted.retainAll(client.nodes().withLabelSelector(selector).list().getItems().stream()
                    .map(NodesCommand::nameOf)
                    .collect(Collectors.toSet()));
        }
        Map<String, String> leftOut = new TreeMap<>(all.leftOut());
        leftOut.keySet().retainAll(wanted);
        return new Coverage(
                all.nodes().stream()
                        .filter(node -> wanted.contains(nameOf(node)))
                        .filter(node -> mode == null
                                || (node.getStatus().proxy() != null
                                        && node.getStatus().proxy().mode() == mode))
                        .toList(),
                leftOut);
    }

    /** Nodes with the same message share it. */
    private static void explain(List<NodeDataplane> nodes, Terminal terminal) {
        Map<String, List<NodeDataplane>> byMessage = new LinkedHashMap<>();
        nodes.forEach(node -> messages(node)
                .forEach(message -> byMessage
                        .computeIfAbsent(message, _ -> new ArrayList<>())
                        .add(node)));
        byMessage.forEach((message, same) -> {
            String who = Text.some(same.stream().map(NodesCommand::nameOf).toList()) + ":";
            terminal.print("\n" + terminal.paint(Color.of(NodeDataplanes.health(same.getFirst())), who) + " "
                    + Text.printable(message));
        });
    }

    private static Stream<String> messages(NodeDataplane node) {
        List<Condition> conditions = node.getStatus().conditions();
        return conditions.isEmpty()
                ? Stream.of("No agent reports on this node. Run 'kubectl flushpoint doctor'.")
                : conditions.stream()
                        .filter(each -> each.status() != Condition.Status.True)
                        .map(Condition::message)
                        .distinct();
    }

    private static List<String> row(NodeDataplane node) {
        DataplaneStatus status = node.getStatus();
        Optional<ProxyInfo> proxy = Optional.ofNullable(status.proxy());
        return Stream.of(
                        Optional.of(nameOf(node)),
                        proxy.map(found -> found.mode().name()),
                        proxy.map(ProxyInfo::version),
                        proxy.map(ProxyInfo::syncPeriod),
                        status.condition(ConditionType.RulesInSync).map(Condition::reason),
                        status.condition(ConditionType.ProxyHealthy).map(Condition::reason),
                        Optional.ofNullable(status.conntrack()).map(use -> use.usePercent() + "%"),
                        status.incidents().stream()
                                .filter(incident -> incident.experiment() == null)
                                .map(Incident::startedAt)
                                .findFirst(),
                        status.condition(ConditionType.ServicesReachable).map(Condition::reason),
                        Optional.ofNullable(status.lastCheckTime()).map(NodesCommand::ago))
                .map(cell -> cell.orElse("-"))
                .toList();
    }

    private static String ago(String time) {
        Duration age = Instant.parse(time).until(Instant.now()).truncatedTo(ChronoUnit.SECONDS);
        return (age.isPositive() ? Durations.format(age) : "0s") + " ago";
    }

    private static String nameOf(HasMetadata node) {
        return node.getMetadata().getName();
    }
}
