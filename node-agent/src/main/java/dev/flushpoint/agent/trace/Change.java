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

    /**
     * Lets one flow past a rule or a chain's policy, which stays in place for all others.
     *
     * @param target what the new rules do, as iptables names it
     */
    record ExemptFlow(BlamedRule blamed, List<FlowMatch> matches, String target) implements Change {}

    /** Takes the client's address off a list of blocked ones. */
    record RemoveElement(BlamedRule blamed, BlockList list, InetAddress source) implements Change {}

    /**
     * Cuts off the Service rules that an earlier kube-proxy left.
     *
     * @param entrance the jump that leads to them, or any rule of their nftables table
     * @param replaced whether a kube-proxy runs, and writes its rules elsewhere
     */
    record RemoveLeftovers(FoundRule entrance, boolean replaced) implements Change {}

    /** @param replaced the route for the same range whose place it takes */
    record AddRoute(IpRoute route, @Nullable IpRoute replaced) implements Change {}

    /** Removes a route that hides the right one. */
    record DeleteRoute(IpRoute route) implements Change {}

    /**
     * Has one flow routed by the main table, before a routing rule discards it.
     *
     * @param source null for the packets that this host sends itself
     */
    record BypassRoutingRule(RoutingRule rule, @Nullable InetAddress source, InetAddress destination)
            implements Change {}

    /** @param permanent false where ARP works, so that the entry does not outlast the pod */
    record ReplaceNeighbour(Neighbour entry, String mac, boolean permanent) implements Change {}

    /** Gives a sysctl the value that Kubernetes needs, or the kernel's default. */
    record RestoreSysctl(String name, String value) implements Change {}

    record LoadModule(String name) implements Change {}

    /** @param setting as {@code ip link set} takes it */
    record SetLink(Link link, String setting) implements Change {}

    record RaiseMtu(Link link, int mtu) implements Change {}

    /** @param setting as {@code bridge link set} takes it */
    record SetBridgePort(Link port, String setting) implements Change {}

    /** @param qdisc with its counts during the trace */
    record DeleteQdisc(Qdisc qdisc) implements Change {}

    /** The words of each command. */
    default List<List<String>> commands(NetworkStack stack) {
        return switch (this) {
            case ExemptFlow(var blamed, var matches, var target) ->
                matches.stream()
                        .map(match -> match.insertion(blamed.rule(), target))
                        .toList();
            case RemoveElement removal -> List.of(removal.list().removal());
            case RemoveLeftovers leftovers -> List.of(deletion(leftovers.entrance()));
            case AddRoute(var route, var replaced) -> route(replaced == null ? "add" : "replace", route, stack);
            case DeleteRoute(var route) -> route("del", route, stack);
            case BypassRoutingRule(var rule, var source, var destination) -> {
                String from = source == null ? "iif lo" : "from " + InetAddresses.toAddrString(source);
                String to = InetAddresses.toAddrString(destination);
                yield ip(destination, "rule add pref %d %s to %s lookup main".formatted(rule.priority() - 1, from, to));
            }
            case ReplaceNeighbour(var entry, var mac, var permanent) -> {
                String address = InetAddresses.toAddrString(entry.address());
                String device = stack.linkName(entry.device());
                yield ip(
                        entry.address(),
                        "neigh replace %s lladdr %s dev %s nud %s"
                                .formatted(address, mac, device, permanent ? "permanent" : "stale"));
            }
            case RestoreSysctl(var name, var value) -> List.of(List.of("sysctl", "-w", name + "=" + value));
            case LoadModule(var name) -> List.of(List.of("modprobe", name));
            case SetLink(var link, var setting) -> line("ip link set %s %s".formatted(link.name(), setting));
            case RaiseMtu(var link, var mtu) -> line("ip link set %s mtu %d".formatted(link.name(), mtu));
            case SetBridgePort(var port, var setting) ->
                line("bridge link set dev %s %s".formatted(port.name(), setting));
            case DeleteQdisc(var qdisc) -> line("tc qdisc del dev %s root".formatted(stack.linkName(qdisc.device())));
        };
    }

    private static List<String> deletion(FoundRule entrance) {
        Stream<String> start = Stream.of(entrance.store(), "-t", entrance.table(), "-D", entrance.chain());
        return entrance.nft()
                ? List.of("nft", "delete table " + entrance.table())
                : Stream.concat(start, entrance.words().stream()).toList();
    }

    private static List<List<String>> route(String verb, IpRoute route, NetworkStack stack) {
        return ip(route.destination().address(), "route %s %s".formatted(verb, stack.text(route)));
    }

    private static List<List<String>> ip(InetAddress address, String arguments) {
        return line((IpFamily.of(address) == IpFamily.IPv4 ? "ip " : "ip -6 ") + arguments);
    }

    /** An interface's name holds no space. */
    private static List<List<String>> line(String words) {
        return List.of(Splitter.on(' ').splitToList(words));
    }
}
