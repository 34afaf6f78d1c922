package dev.flushpoint.cli.command;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.api.node.RepairAnswer;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.base.NodeDataplanes;
import dev.flushpoint.cli.view.Terminal;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine;

@CommandLine.Command(
        name = "repair",
        description = "Put a node's lost Service rules back, once. It takes the role flushpoint-repairer.")
public final class RepairCommand extends NodeRequestCommand {
    @Override
    ExitCode run(KubernetesClient client) {
        Terminal terminal = output.terminal();
        String request = request(client, Names.REPAIR);
        RepairAnswer answer;
        try {
            answer = await(
                    client,
                    "the agent's answer",
                    status -> Optional.ofNullable(status.repair())
                            .filter(given -> given.request().equals(request)));
        } finally {
            // An agent that is cut off now must not repair hours later.
            annotate(client, Names.REPAIR, null);
        }
        terminal.note(answer.message());
        if (answer.outcome() == RepairAnswer.Outcome.Ran) {
            var _ = await(
                    client,
                    "the rules to match the API",
                    status -> status.condition(ConditionType.RulesInSync)
                            .filter(rules -> needsMore(status)
                                    || (!rules.reason().equals(Incident.Cause.RulesLost.name())
                                            && rules.status() != Condition.Status.Unknown)));
        }
        NodeDataplane after = NodeDataplanes.require(client, node);
        Optional<Condition> rules = after.getStatus().condition(ConditionType.RulesInSync);
        if (output.forPeople()) {
            rules.ifPresent(found -> terminal.print(Text.printable(node + ": " + found.message())));
        }
        output.print(List.of(after), false);
        return ExitCode.ofStatus(rules.map(Condition::status));
    }

    /** A loss has a remedy if it took the CNI's rules too. No repair ends it, so the user must hear of that at once. */
    private static boolean needsMore(DataplaneStatus status) {
        return status.openIncidents()
                .anyMatch(incident -> incident.cause() == Incident.Cause.RulesLost && incident.remedy() != null);
    }
}
