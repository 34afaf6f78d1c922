package dev.flushpoint.agent.trace;

import com.google.common.net.InetAddresses;
import dev.flushpoint.agent.cni.Cni;
import dev.flushpoint.agent.cni.Cnis;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.Cause.Kind;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.network.IpRoute;
import dev.flushpoint.dataplane.network.Link;
import dev.flushpoint.dataplane.network.Prefix;
import java.net.InetAddress;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Works out which route a pod's address should have taken, and whether that route is missing or hidden by another. */
record MissingRoutes(TracedNamespace namespace) {
    /** The nodes' pod ranges of one cluster usually differ only in this many bits. */
    private static final int SIBLING_BITS = 8;

    private static final String FIND_WRITER = "Find out what added the route, and make the lasting change there.";

    /** The packet took a route that does not lead to its pod. Empty if nothing shows that the route is wrong. */
    Optional<Cause> misrouted(IpRoute taken, InetAddress pod) {
        Optional<Link> end = ownPod(pod);
        return end.isPresent()
                ? awayFromOwnPod(taken, end.get(), pod)
                : missingAmongOthers(taken, pod).or(() -> byDefaultRoute(taken, pod));
    }

    /** A blackhole often only covers a range in which each pod has a route of its own. */
    Cause discardedBy(IpRoute discard, InetAddress destination, String what) {
        Optional<IpRoute> hidden =
                discard.destination().isHost() && ownPod(destination).isEmpty()
                        ? routesTo(destination)
                                .filter(route -> route.table() == discard.table())
                                .findFirst()
                        : hidden(discard.table(), destination);
        return hidden.map(right ->
                        namespace.cause(Kind.BadRoute, what, uncover(right, discard, destination), FIND_WRITER))
                .or(() -> misrouted(discard, destination))
                .orElseGet(() -> namespace.cause(
                        Kind.BadRoute,
                        what,
                        "If that route is meant to cover unused addresses, the route to this pod is missing. "
                                + CniCauses.restartAgent(namespace)));
    }

    Cause withoutRoute(InetAddress destination, String what) {
        String advice = namespace.pod == null ? CniCauses.restartAgent(namespace) : LinkCauses.RECREATE;
        Optional<Change> change = ownPod(destination)
                .flatMap(end -> toOwnPod(end, destination, null))
                .or(() -> sibling(destination, IpRoute.MAIN_TABLE, 0).flatMap(other -> like(other, destination)));
        return namespace.cause(Kind.BadRoute, what, change.orElse(null), advice);
    }

    /** The route of this table that would lead to the address. A node's default route is not known to lead to a pod. */
    Optional<IpRoute> hidden(int table, InetAddress destination) {
        Optional<Link> behind = ownPod(destination).map(this::behind);
        return routesTo(destination)
                .filter(route -> route.table() == table)
                .filter(route -> behind.map(link -> route.device() == link.index())
                        .orElse(namespace.pod != null || route.destination().length() > 0))
                .findFirst();
    }

    /** Only a route to this one address is deleted. A wider one stays, and a narrower one goes in front of it. */
    private static Change uncover(IpRoute right, IpRoute wrong, InetAddress destination) {
        return wrong.destination().isHost()
                ? new Change.DeleteRoute(wrong)
                : new Change.AddRoute(
                        IpRoute.unicast(Prefix.host(destination), right.gateway(), right.device(), wrong.table()),
                        null);
    }

    private Optional<Cause> awayFromOwnPod(IpRoute taken, Link end, InetAddress pod) {
        Link behind = behind(end);
        // Some CNIs reach their pods through a device of their own, which an eBPF program or Open vSwitch serves.
        boolean throughCni = taken.destination().length() > 0
                && namespace.stack.linkName(taken.device()).matches("cilium_host|ovn.*|antrea.*");
        if (taken.device() == end.index() || taken.device() == behind.index() || throughCni) {
            return Optional.empty();
        }
        String what = "the pod %s is behind %s, and the node sends its packets by %s"
                .formatted(
                        InetAddresses.toAddrString(pod), behind.name(), new RouteCauses(namespace).withItsRule(taken));
        Optional<IpRoute> right = hidden(taken.table(), pod);
        if (right.isPresent()) {
            return Optional.of(namespace.cause(Kind.BadRoute, what, uncover(right.get(), taken, pod), FIND_WRITER));
        }
        // With its route in another table, the CNI sends the pod's packets out of the node on purpose, to be filtered.
        if (routesTo(pod).anyMatch(route -> route.device() == behind.index())) {
            return Optional.empty();
        }
        String missing = what + ". Its own route is missing"
                + (behind.bridge() && subnet(behind, pod).isEmpty()
                        ? ", and %s has no %s address".formatted(behind.name(), IpFamily.of(pod))
                        : "");
        String advice = CniCauses.restartAgent(
                        Cnis.routing(List.of(behind)).isPresent() ? List.of(behind) : namespace.stack.links())
                + " Replacing the pod also has the CNI set its network up again.";
        return Optional.of(namespace.cause(
                Kind.BadRoute, missing, toOwnPod(end, pod, taken).orElse(null), advice));
    }

    /** The bridge's connected route if that would win, and otherwise a route to the one pod. */
    private Optional<Change> toOwnPod(Link end, InetAddress pod, @Nullable IpRoute taken) {
        Link behind = behind(end);
        Optional<Prefix> range = behind.equals(end)
                ? Optional.of(Prefix.host(pod))
                : subnet(behind, pod)
                        .filter(_ -> behind.bridge())
                        .map(subnet -> taken == null
                                        || subnet.length() > taken.destination().length()
                                ? subnet
                                : Prefix.host(pod));
        return range.map(prefix -> new Change.AddRoute(
                IpRoute.unicast(prefix, null, behind.index(), taken == null ? IpRoute.MAIN_TABLE : taken.table()),
                taken != null && taken.destination().isHost() ? taken : null));
    }

    /** A packet for another node's pod took a wide route, although neighbouring ranges have routes of their own. */
    private Optional<Cause> missingAmongOthers(IpRoute taken, InetAddress pod) {
        return sibling(pod, taken.table(), taken.destination().length()).map(other -> {
            String what = "%s. Other ranges have routes such as `%s`"
                    .formatted(missingRange(taken, pod), namespace.stack.text(other));
            return namespace.cause(
                    Kind.BadRoute, what, like(other, pod).orElse(null), CniCauses.restartAgent(namespace));
        });
    }

    /** A packet for another node's pod took the default route, although the CNI routes to pods itself. */
    private Optional<Cause> byDefaultRoute(IpRoute taken, InetAddress pod) {
        return namespace.scope.inPodNetwork(pod)
                        && taken.destination().length() == 0
                        && (CniCauses.hasTunnel(namespace, IpFamily.of(pod))
                                || Cnis.routing(namespace.stack.links())
                                        .filter(Cni::routesEveryRange)
                                        .isPresent())
                ? Optional.of(
                        namespace.cause(Kind.BadRoute, missingRange(taken, pod), CniCauses.restartAgent(namespace)))
                : Optional.empty();
    }

    private String missingRange(IpRoute taken, InetAddress pod) {
        return "the route to the pod range of %s is missing, so it took the route `%s` and did not arrive"
                .formatted(InetAddresses.toAddrString(pod), namespace.stack.text(taken));
    }

    private Optional<IpRoute> sibling(InetAddress pod, int table, int longerThan) {
        return namespace.stack.routes(IpFamily.of(pod)).stream()
                .filter(other -> namespace.pod == null && other.table() == table && other.gateway() != null)
                .filter(other -> other.destination().length() > Math.max(longerThan, 2 * SIBLING_BITS - 1))
                .filter(other -> !other.destination().contains(pod)
                        && new Prefix(
                                        other.destination().address(),
                                        other.destination().length() - SIBLING_BITS)
                                .contains(pod))
                .findFirst();
    }

    /** A route through the pod's own node, if that is on the link that the sibling's gateway is on. */
    private Optional<Change> like(IpRoute sibling, InetAddress pod) {
        InetAddress node = namespace.scope.nodeAddresses().get(pod);
        if (node == null) {
            return Optional.empty();
        }
        Prefix range = Prefix.around(pod, sibling.destination().length());
        return namespace
                .stack
                .routeTo(node)
                .filter(route -> route.gateway() == null
                        && route.device() == sibling.device()
                        && route.type().equals("unicast"))
                .map(_ -> new Change.AddRoute(IpRoute.unicast(range, node, sibling.device(), sibling.table()), null));
    }

    /** The narrowest first. */
    private Stream<IpRoute> routesTo(InetAddress destination) {
        return namespace.stack.routes(IpFamily.of(destination)).stream()
                .filter(route ->
                        route.type().equals("unicast") && route.destination().contains(destination))
                .sorted(Comparator.comparingInt(route -> -route.destination().length()));
    }

    private Optional<Link> ownPod(InetAddress address) {
        return namespace.pod == null ? namespace.localPods.endOf(address) : Optional.empty();
    }

    private Link behind(Link end) {
        return namespace.stack.link(end.master()).orElse(end);
    }

    private Optional<Prefix> subnet(Link bridge, InetAddress pod) {
        return namespace.stack.subnets(IpFamily.of(pod), bridge.index()).stream()
                .filter(subnet -> subnet.contains(pod))
                .findFirst();
    }
}
