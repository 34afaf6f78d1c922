package dev.flushpoint.agent.kube;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeAddress;
import java.net.InetAddress;
import java.util.List;

/** Where a node's NodePorts are probed. */
public final class NodeAddresses {
    private NodeAddresses() {}

    public static List<InetAddress> of(Node node) {
        return node.getStatus().getAddresses().stream()
                .filter(address -> address.getType().equals("InternalIP"))
                .map(NodeAddress::getAddress)
                .map(InetAddress::ofLiteral)
                .toList();
    }
}
