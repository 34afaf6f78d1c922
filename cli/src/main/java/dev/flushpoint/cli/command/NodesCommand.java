package dev.flushpoint.cli.command;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.base.NodeDataplanes;
import dev.flushpoint.cli.view.Terminal;
import dev.flushpoint.cli.view.Terminal.Color;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;

@CommandLine.Command(
        name = "nodes",
        description = "Show each node's kube-proxy, rules and conntrack use, and what is wrong there.")
public final class NodesCommand extends ClusterCommand {
    @Mixin
    private final Output output = new Output();

    @Override
    ExitCode run(KubernetesClient client) {
        List<NodeDataplane> nodes = NodeDataplanes.read(client);
        if (output.forPeople()) {
            Terminal terminal = output.terminal();
            terminal.table(
                    List.of("NAME", "MODE", "VERSION", "SYNC-PERIOD", "RULES", "PROXY", "CONNTRACK", "LAST-INCIDENT"),
                    nodes.stream().map(NodesCommand::row));
            nodes.forEach(node -> explain(node, terminal));
        }
        Stream<NodeDataplane> stored =
                nodes.stream().filter(node -> node.getMetadata().getUid() != null);
        output.print(stored.toList(), true);
        List<ExitCode> health = nodes.stream().map(NodeDataplanes::health).toList();
        return health.contains(ExitCode.FAILED)
                ? ExitCode.FAILED
                : health.stream().reduce(ExitCode::or).orElse(ExitCode.OTHER);
    }

    private static void explain(NodeDataplane node, Terminal terminal) {
        List<Condition> conditions = node.getStatus().conditions();
        String name = terminal.paint(
                Color.of(NodeDataplanes.health(node)), node.getMetadata().getName() + ":");
        Stream<String> messages = conditions.isEmpty()
                ? Stream.of("No agent reports on this node. Check the chart's watch.enabled and agent.nodeSelector.")
                : conditions.stream()
                        .filter(each -> each.status() != Condition.Status.True)
                        .map(Condition::message);
        messages.distinct().forEach(message -> terminal.print("\n" + name + " " + Text.printable(message)));
    }

    private static List<String> row(NodeDataplane node) {
        DataplaneStatus status = node.getStatus();
        Optional<ProxyInfo> proxy = Optional.ofNullable(status.proxy());
        return Stream.of(
                        Optional.of(node.getMetadata().getName()),
                        proxy.map(found -> found.mode().name()),
                        proxy.map(ProxyInfo::version),
                        proxy.map(ProxyInfo::syncPeriod),
                        status.condition(ConditionType.RulesInSync).map(Condition::reason),
                        status.condition(ConditionType.ProxyHealthy).map(Condition::reason),
                        Optional.ofNullable(status.conntrack()).map(use -> use.usePercent() + "%"),
                        status.incidents().stream()
                                .filter(incident -> incident.experiment() == null)
                                .map(Incident::startedAt)
                                .findFirst())
                .map(cell -> cell.orElse("-"))
                .toList();
    }
}
