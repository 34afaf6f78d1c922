package dev.flushpoint.cli.command;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.cli.Exit;
import dev.flushpoint.cli.view.Terminal;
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
    Exit run(KubernetesClient client) {
        List<NodeDataplane> nodes = client.resources(NodeDataplane.class).list().getItems();
        if (output.forPeople()) {
            Terminal terminal = output.terminal();
            terminal.table(Stream.concat(
                            Stream.of(List.of(
                                    "NAME",
                                    "MODE",
                                    "VERSION",
                                    "SYNC-PERIOD",
                                    "RULES",
                                    "PROXY",
                                    "CONNTRACK",
                                    "LAST-INCIDENT")),
                            nodes.stream().map(NodesCommand::row))
                    .toList());
            nodes.forEach(node -> node.getStatus().conditions().stream()
                    .filter(condition -> condition.status() == Condition.Status.False)
                    .forEach(condition -> terminal.print("\n"
                            + terminal.paint(
                                    Terminal.Ink.RED, node.getMetadata().getName() + ":") + " "
                            + Terminal.plain(condition.message()))));
        }
        output.print(nodes, true);
        return Exit.GOOD;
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
