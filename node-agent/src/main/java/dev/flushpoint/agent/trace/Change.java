package dev.flushpoint.agent.trace;

import com.google.common.base.Splitter;
import com.google.common.net.InetAddresses;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.network.IpRoute;
import dev.flushpoint.dataplane.network.Link;
import dev.flushpoint.dataplane.network.Neighbour;
import dev.flushpoint.dataplane.network.NetworkStack;
import dev.flushpoint.dataplane.network.Qdisc;
import dev.flushpoint.dataplane.network.RoutingRule;
import dev.flushpoint.dataplane.trace.BlockList;
import dev.flushpoint.dataplane.trace.FlowMatch;
import dev.flushpoint.dataplane.trace.FoundRule;
import java.net.InetAddress;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A change to one network namespace that would mend a cause. {@link Remedies} decides whether it is offered. */
sealed interface Change {
    /** The words of each command. */
    List<List<String>> commands(NetworkStack stack);

    /**
     * Lets one flow past a rule or a chain's policy, which stays in place for all others.
     *
     * @param target what the new rules do, as iptables names it
     */
    record ExemptFlow(BlamedRule blamed, List<FlowMatch> matches, String target) implements Change {
        @Override
        public List<List<String>> commands(NetworkStack stack) {
            return matches.stream()
                    .map(match -> match.insertion(blamed.rule(), target))
                    .toList();
        }
    }

    /** Takes the client's address off a list of blocked ones. */
    record RemoveElement(BlamedRule blamed, BlockList list, InetAddress source) implements Change {
        @Override
        public List<List<String>> commands(NetworkStack stack) {
            return List.of(list.removal());
        }
    }

    /**
     * Cuts off the Service rules that an earlier kube-proxy left.
     *
     * @param entrance the jump that leads to them, or any rule of their nftables table
     * @param replaced whether a kube-proxy runs, and writes its rules elsewhere
     */
    record RemoveLeftovers(FoundRule entrance, boolean replaced) implements Change {
        @Override
        public List<List<String>> commands(NetworkStack stack) {
            Stream<String> deletion = Stream.of(entrance.store(), "-t", entrance.table(), "-D", entrance.chain());
            return List.of(
                    entrance.nft()
                            ? List.of("nft", "delete table " + entrance.table())
                            : Stream.concat(deletion, entrance.words().stream()).toList());
        }
    }

    /** @param replaced the route for the same range whose place it takes */
    record AddRoute(IpRoute route, @Nullable IpRoute replaced) implements Change {
        @Override
        public List<List<String>> commands(NetworkStack stack) {
            return ip(
                    route.destination().address(),
                    "route %s %s".formatted(replaced == null ? "add" : "replace", route.text(stack::linkName)));
        }
    }

    /** Removes a route that hides the right one. */
    record DeleteRoute(IpRoute route) implements Change {
        @Override
        public List<List<String>> commands(NetworkStack stack) {
            return ip(route.destination().address(), "route del " + route.text(stack::linkName));
        }
    }

    /**
     * Has one flow routed by the main table, before a routing rule discards it.
     *
     * @param source null for the packets that this host sends itself
     */
    record BypassRoutingRule(RoutingRule rule, @Nullable InetAddress source, InetAddress destination)
            implements Change {
        @Override
        public List<List<String>> commands(NetworkStack stack) {
            return ip(
                    destination,
                    "rule add pref %d %sto %s lookup main"
                            .formatted(
                                    rule.priority() - 1,
                                    source == null ? "iif lo " : "from " + InetAddresses.toAddrString(source) + " ",
                                    InetAddresses.toAddrString(destination)));
        }
    }

    record ReplaceNeighbour(Neighbour entry, String mac) implements Change {
        @Override
        public List<List<String>> commands(NetworkStack stack) {
            return ip(
                    entry.address(),
                    "neigh replace %s lladdr %s dev %s nud permanent"
                            .formatted(
                                    InetAddresses.toAddrString(entry.address()), mac, stack.linkName(entry.device())));
        }
    }

    /** Gives a sysctl the value that Kubernetes needs, or the kernel's default. */
    record RestoreSysctl(String name, String value) implements Change {
        @Override
        public List<List<String>> commands(NetworkStack stack) {
            return List.of(List.of("sysctl", "-w", name + "=" + value));
        }
    }

    record LoadModule(String name) implements Change {
        @Override
        public List<List<String>> commands(NetworkStack stack) {
            return List.of(List.of("modprobe", name));
        }
    }

    /** @param setting as {@code ip link set} takes it */
    record SetLink(Link link, String setting) implements Change {
        @Override
        public List<List<String>> commands(NetworkStack stack) {
            return line("ip link set %s %s".formatted(link.name(), setting));
        }
    }

    /** @param setting as {@code bridge link set} takes it */
    record SetBridgePort(Link port, String setting) implements Change {
        @Override
        public List<List<String>> commands(NetworkStack stack) {
            return line("bridge link set dev %s %s".formatted(port.name(), setting));
        }
    }

    /** @param qdisc with its counts during the trace */
    record DeleteQdisc(Qdisc qdisc) implements Change {
        @Override
        public List<List<String>> commands(NetworkStack stack) {
            return line("tc qdisc del dev %s root".formatted(stack.linkName(qdisc.device())));
        }
    }

    private static List<List<String>> ip(InetAddress address, String arguments) {
        return line((IpFamily.of(address) == IpFamily.IPv4 ? "ip " : "ip -6 ") + arguments);
    }

    /** An interface's name holds no space. */
    private static List<List<String>> line(String words) {
        return List.of(Splitter.on(' ').splitToList(words));
    }
}
