package dev.flushpoint.agent.trace;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.google.common.net.InetAddresses;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.Cause.Kind;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.network.IpRoute;
import dev.flushpoint.dataplane.network.Link;
import dev.flushpoint.dataplane.network.NetworkStack;
import dev.flushpoint.dataplane.network.RoutingRule;
import dev.flushpoint.dataplane.trace.TracedPacket;
import java.net.InetAddress;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the sysctl, route or routing rule because of which a namespace does not route a packet. */
record RouteCauses(TracedNamespace namespace) {

    /**
     * Asks the kernel to route the packet again. Empty if it does.
     *
     * @param in the interface that the packet arrived on
     */
    Optional<Cause> notRouted(TracedPacket packet, int in) {
        NetworkStack stack = namespace.stack;
        if (in != 0 && !stack.owns(packet.destination())) {
            Optional<Cause> off = namespace.pod == null
                    ? forwardingOff(packet.flow().family(), in)
                    : Optional.of(notOwned(packet.destination()));
            if (off.isPresent()) {
                return off;
            }
        }
        if (stack.route(packet.flow(), in, packet.mark()).isPresent()) {
            return Optional.empty();
        }
        return discarded(packet.source(), packet.destination(), packet.mark())
                .or(() -> stack.routeTo(packet.destination()).flatMap(_ -> rejectedSource(packet, in)))
                .or(() -> Optional.of(noRoute(packet.destination())));
    }

    /** Empty if the namespace has a route for a packet of its own. */
    Optional<Cause> cannotSendTo(InetAddress destination) {
        return namespace.stack.routeTo(destination).isPresent()
                ? Optional.empty()
                : discarded(null, destination, 0).or(() -> Optional.of(noRoute(destination)));
    }

    /**
     * A node that stands in for a pod's gateway, as with Calico, answers ARP only for an address that it has a route
     * to.
     */
    Optional<Cause> noProxyArp(PassageReader.LocalPod pod, InetAddress destination) {
        boolean standsIn = namespace
                .localPods
                .endOf(pod.address())
                .filter(end -> is("net/ipv4/conf/" + end.name() + "/proxy_arp", "1"))
                .isPresent();
        return pod.namespace()
                .stack
                .routeTo(destination)
                .map(IpRoute::gateway)
                .filter(gateway -> standsIn
                        && IpFamily.of(gateway) == IpFamily.IPv4
                        && namespace.stack.routeTo(gateway).isEmpty())
                .map(InetAddresses::toAddrString)
                .map(gateway -> namespace.cause(
                        Kind.BadRoute,
                        "the node has no route to the pod's gateway %s, and no default route, so its proxy ARP does not answer the pod"
                                .formatted(gateway),
                        "Give the node its default route back, or a route to that one address by its main interface."));
    }

    Cause notOwned(InetAddress address) {
        return namespace.cause(
                Kind.LinkBroken,
                "no interface has the pod's address " + InetAddresses.toAddrString(address),
                LinkCauses.RECREATE);
    }

    private Optional<Cause> forwardingOff(IpFamily family, int in) {
        List<String> settings = family == IpFamily.IPv6
                ? List.of("net/ipv6/conf/all/forwarding")
                : List.of("net/ipv4/ip_forward", "net/ipv4/conf/" + namespace.stack.linkName(in) + "/forwarding");
        // The last setting decides. The first, if it is off too, is what turned it off.
        return settings.stream()
                .filter(setting -> is(settings.getLast(), "0") && is(setting, "0"))
                .findFirst()
                .map(RouteCauses::dotted)
                .map(name -> namespace.cause(
                        Kind.StoppedBySysctl,
                        name + "=0, so the node does not forward packets",
                        new Change.RestoreSysctl(name, "1"),
                        Cause.PERSIST_SYSCTL));
    }

    private boolean is(String setting, String value) {
        return namespace.stack.sysctl(setting).filter(value::equals).isPresent();
    }

    /** sysctl swaps dots and slashes, so that an interface's name can have a dot. */
    private static String dotted(String path) {
        return Splitter.on('/')
                .splitToStream(path)
                .map(part -> part.replace('.', '/'))
                .collect(joining("."));
    }

    private Optional<Cause> rejectedSource(TracedPacket packet, int in) {
        NetworkStack stack = namespace.stack;
        String source = InetAddresses.toAddrString(packet.source());
        if (stack.owns(packet.source())) {
            return Optional.of(namespace.cause(
                    Kind.BadRoute,
                    "its source " + source + " is also an address of this host, so the kernel drops it as a martian",
                    "Find the interface with `ip address show to %s`, and remove the address.".formatted(source)));
        }
        Optional<IpRoute> back = stack.routeTo(packet.source());
        Optional<Cause> noWayBack = back.isEmpty()
                ? discarded(/* source= */ packet.destination(), /* destination= */ packet.source(), 0)
                : Optional.empty();
        if (noWayBack.isPresent()) {
            return noWayBack;
        }
        Optional<IpRoute> intoBridge = back.filter(route -> route.device() != in
                && stack.link(route.device()).filter(Link::bridge).isPresent());
        if (intoBridge.isPresent()) {
            return Optional.of(
                    namespace.cause(
                            Kind.BadRoute,
                            "rp_filter dropped it: it arrived on %s, and the route `%s` says that %s is behind a bridge of this node"
                                    .formatted(stack.linkName(in), stack.text(intoBridge.get()), source),
                            "If no pod or container of this node is in that range, remove the bridge's address or that route."));
        }
        String device = stack.linkName(in);
        String way = back.map(route -> "the route back to %s is `%s`".formatted(source, stack.text(route)))
                .orElse("there is no route back to " + source);
        return Stream.of(device, "all")
                .map(each -> "net/ipv4/conf/" + each + "/rp_filter")
                .filter(setting -> packet.flow().family() == IpFamily.IPv4 && (is(setting, "1") || is(setting, "2")))
                .findFirst()
                .map(
                        setting -> namespace.cause(
                                Kind.StoppedBySysctl,
                                "%s=%s dropped it: it arrived on %s, and %s"
                                        .formatted(
                                                dotted(setting),
                                                stack.sysctl(setting).orElse(""),
                                                device,
                                                way),
                                "Correct the route back. If the two ways are meant to differ, the value 2 allows that, and also admits forged sources."));
    }

    /** Follows the routing rules, to the first rule or route that decides about the packet. */
    private Optional<Cause> discarded(@Nullable InetAddress source, InetAddress destination, int mark) {
        IpFamily family = IpFamily.of(destination);
        List<IpRoute> routes = namespace.stack.routes(family);
        for (RoutingRule rule : namespace.stack.rules(family)) {
            if (!rule.mayMatch(requireNonNullElse(source, rule.from().address()), destination, mark)) {
                continue;
            }
            if (rule.discards()) {
                return Optional.of(discardedBy(rule, source, destination));
            }
            Optional<IpRoute> route = routes.stream()
                    .filter(each ->
                            each.table() == rule.table() && each.destination().contains(destination))
                    .max(Comparator.comparingInt(
                                    (IpRoute each) -> each.destination().length())
                            .thenComparing(IpRoute::discards));
            if (route.filter(IpRoute::discards).isPresent()) {
                String chosen = rule.table() == IpRoute.MAIN_TABLE
                        ? ""
                        : ", which the rule `%s` selects,".formatted(rule.text());
                String what = "the route `%s`%s discards packets for %s"
                        .formatted(namespace.stack.text(route.get()), chosen, InetAddresses.toAddrString(destination));
                return Optional.of(new MissingRoutes(namespace).discardedBy(route.get(), destination, what));
            }
        }
        return Optional.empty();
    }

    private Cause discardedBy(RoutingRule rule, @Nullable InetAddress source, InetAddress destination) {
        String what = "the routing rule `%s` discards it".formatted(rule.text());
        String advice = "Find out what added the rule, and make the lasting change there.";
        Optional<IpRoute> hidden = new MissingRoutes(namespace).hidden(IpRoute.MAIN_TABLE, destination);
        Change bypass = hidden.isPresent() ? new Change.BypassRoutingRule(rule, source, destination) : null;
        return namespace.cause(Kind.BadRoute, what, bypass, advice);
    }

    private Cause noRoute(InetAddress destination) {
        String what =
                "there is no route to %s, and no default route".formatted(InetAddresses.toAddrString(destination));
        return new MissingRoutes(namespace).withoutRoute(destination, what);
    }

    /** Names the routing rule too, if the route is not in the main table. */
    String withItsRule(IpRoute route) {
        return "the route `%s`".formatted(namespace.stack.text(route))
                + namespace.stack.rules(IpFamily.of(route.destination().address())).stream()
                        .filter(rule -> rule.table() == route.table() && route.table() != IpRoute.MAIN_TABLE)
                        .findFirst()
                        .map(rule -> " (selected by the rule `%s`)".formatted(rule.text()))
                        .orElse("");
    }
}
