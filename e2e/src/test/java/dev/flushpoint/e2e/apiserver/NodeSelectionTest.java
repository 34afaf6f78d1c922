package dev.flushpoint.e2e.apiserver;

import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Reason;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Each refusal of a node names its cause and its fix. */
@Tag("api")
@ExtendWith(SimulatedCluster.class)
class NodeSelectionTest {

    @Test
    void nodesThatMayNotOrCannotTakeTheFault() {
        Flush.start("control", FlushKind.Rules)
                .assertRefused(Reason.NodeNotOptedIn, "kubectl label node control flushpoint.dev/allow-faults=true");
        Flush.start("worker-iptables, nowhere", FlushKind.Rules)
                .assertRefused(Reason.NodeNotFound, "'nowhere'", "kubectl get nodes");
        Flush.of("flush: Rules, nodes: {count: 3, selector: {matchLabels: {kubernetes.io/os: linux}}}")
                .apply()
                .assertRefused(Reason.NotEnoughNodes, "matches 3 nodes, of which 2");
    }

    @Test
    void aNodeWithoutAnAgent() {
        Lab.apply(
                        "{apiVersion: v1, kind: Node, metadata: {name: agentless, labels: {flushpoint.dev/allow-faults: 'true'}}}")
                .ok();
        try {
            Flush.start("agentless", FlushKind.Rules)
                    .assertRefused(Reason.NoAgent, "No agent on agentless", "agent.tolerations");
        } finally {
            Lab.kubectl("delete", "node", "agentless").ok();
        }
    }
}
