package dev.flushpoint.agent.trace;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.dataplane.network.Link;
import dev.flushpoint.dataplane.network.NetworkStack;
import java.net.InetAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The traced pods of this node, and how they are connected to it. */
final class LocalPods {
    private final Map<InetAddress, NetworkStack> stacks = new HashMap<>();
    private final NetworkStack node;

    LocalPods(NetworkStack node) {
        this.node = node;
    }

    void add(InetAddress address, NetworkStack pod) {
        stacks.put(address, pod);
    }

    /** The node's end of the veth pair of the pod with this address. */
    Optional<Link> endOf(InetAddress pod) {
        return Optional.ofNullable(stacks.get(pod)).flatMap(this::endOf);
    }

    private Optional<Link> endOf(NetworkStack pod) {
        return pod.links().stream()
                .filter(inner -> inner.kind().equals("veth"))
                .flatMap(inner -> node.link(inner.peer()).filter(outer -> outer.peer() == inner.index()).stream())
                .findFirst();
    }

    /** The MAC address at which a neighbour is reached from the node or from a pod, if both ends can be seen. */
    Optional<String> macOf(InetAddress neighbour, NetworkStack from) {
        Optional<Link> own = from == node ? Optional.empty() : endOf(from);
        // On a point-to-point link the node's end stands for every neighbour.
        if (own.isPresent() && (own.get().master() == 0 || node.owns(neighbour))) {
            return Optional.of(node.link(own.get().master()).orElse(own.get()).mac());
        }
        return endOf(neighbour)
                .flatMap(end -> requireNonNull(stacks.get(neighbour)).link(end.peer()))
                .map(Link::mac);
    }

    boolean hasMac(String mac) {
        return Stream.concat(Stream.of(node), stacks.values().stream())
                .flatMap(stack -> stack.links().stream())
                .anyMatch(link -> link.mac().equals(mac));
    }
}
