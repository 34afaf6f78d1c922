package dev.flushpoint.e2e.lab;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.node.NodeDataplane;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;

/** A node's NodeDataplane. */
public record Watch(String node) {
    /** The nodes that every lab has. */
    public static List<Watch> all() {
        return Stream.of("control", Lab.IPTABLES, Lab.NFTABLES).map(Watch::new).toList();
    }

    public DataplaneStatus status() {
        NodeDataplane object =
                Lab.API.resources(NodeDataplane.class).withName(node).get();
        return object == null ? DataplaneStatus.EMPTY : object.getStatus();
    }

    public Condition await(ConditionType type, String reason) {
        AtomicReference<Condition> seen = new AtomicReference<>();
        Lab.eventually(
                () -> assertThat(seen.updateAndGet(_ -> status().condition(type).orElse(null)))
                        .as("%s on %s", type, node)
                        .isNotNull()
                        .extracting(Condition::reason)
                        .isEqualTo(reason));
        return seen.get();
    }

    public Watch awaitInSync() {
        await(ConditionType.RulesInSync, "InSync");
        return this;
    }

    public Watch awaitReachable() {
        await(ConditionType.ServicesReachable, "Reachable");
        return this;
    }

    /** Waits for what the plugin calls healthy: the agent's pod is Ready, and every condition is true. */
    public void awaitHealthy() {
        Lab.eventually(() -> {
            assertThat(Lab.agent(node)).matches(Readiness::isPodReady, "Ready");
            assertThat(status().conditions())
                    .as("the conditions on %s", node)
                    .isNotEmpty()
                    .allMatch(condition -> condition.status() == Condition.Status.True);
        });
    }

    public List<Incident> since(Instant time) {
        return status().incidents().stream()
                .filter(incident -> Instant.parse(incident.startedAt()).isAfter(time))
                .toList();
    }

    /** The first incident since a moment. */
    public Incident incident(Instant since) {
        Lab.eventually(
                () -> assertThat(since(since)).as("incidents on %s", node).isNotEmpty());
        return since(since).getLast();
    }

    public Incident ended(Instant since) {
        Lab.eventually(() -> assertThat(incident(since).endedBy()).isNotNull());
        return incident(since);
    }

    /** Runs a shell script on the node, and returns the process id of its last command. */
    public int script(String command) {
        // The id comes last, after any warning of the command's.
        return Integer.parseInt(Lab.shell(node, command + " & wait $! && echo $!")
                .ok()
                .lines()
                .toList()
                .getLast());
    }

    /**
     * Repeated losses keep RulesStable false for ten minutes. A new agent that finds no NodeDataplane starts without
     * them.
     */
    public void forgetIncidents() {
        if (!Condition.holds(status().conditions(), ConditionType.RulesStable)) {
            Lab.signalAgent(node, "STOP");
            Lab.kubectl("delete", "nodedataplane", node).ok();
            Lab.signalAgent(node, "KILL");
            Lab.deleteAgent(node);
            Lab.awaitProduct();
        }
        await(ConditionType.RulesStable, "Stable");
    }
}
