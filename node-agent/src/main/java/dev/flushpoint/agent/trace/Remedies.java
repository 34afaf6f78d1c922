package dev.flushpoint.agent.trace;

import static java.util.stream.Collectors.joining;

import com.google.common.net.InetAddresses;
import dev.flushpoint.agent.proxy.EbpfDataPlanes;
import dev.flushpoint.agent.trace.Change.AddRoute;
import dev.flushpoint.agent.trace.Change.BypassRoutingRule;
import dev.flushpoint.agent.trace.Change.DeleteQdisc;
import dev.flushpoint.agent.trace.Change.DeleteRoute;
import dev.flushpoint.agent.trace.Change.ExemptFlow;
import dev.flushpoint.agent.trace.Change.LoadModule;
import dev.flushpoint.agent.trace.Change.RaiseMtu;
import dev.flushpoint.agent.trace.Change.RemoveElement;
import dev.flushpoint.agent.trace.Change.RemoveLeftovers;
import dev.flushpoint.agent.trace.Change.ReplaceNeighbour;
import dev.flushpoint.agent.trace.Change.RestoreSysctl;
import dev.flushpoint.agent.trace.Change.SetBridgePort;
import dev.flushpoint.agent.trace.Change.SetLink;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.PacketSpec.Policies;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NftFamily;
import dev.flushpoint.dataplane.linux.NftSocket;
import dev.flushpoint.dataplane.network.IpRoute;
import dev.flushpoint.dataplane.network.NetworkStack;
import dev.flushpoint.dataplane.network.Qdisc;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The one place that decides whether a change is offered as a command. People paste commands into a root shell, so a
 * command must bring the flow back, admit nothing else that was denied, and remove nothing that something depends on.
 *
 * @param policies which network policies may decide about the traced flow
 * @param client the client pod's addresses; empty for a node's own network
 * @param standsFor whose flows the traced one stands for. Mending it alone would hide the fault from the others.
 */
public record Remedies(Policies policies, List<InetAddress> client, StandsFor standsFor) {
    /** For the watch's probes. */
    public static final Remedies FOR_ALL_PODS = new Remedies(Policies.None, List.of(), StandsFor.ALL_PODS);

    private static final int MOST_SERVERS = 50;
    private static final String MAY_BE_A_POLICY =
            "It may be how the CNI enforces a network policy, so leave it in place. Check the policies that select the two pods, and find out what wrote it.";

    /** The clients that a traced flow stands for. */
    public enum StandsFor {
        ITSELF,
        ALL_PODS,
        OUTSIDE_CLIENTS
    }

    /** @param command null if the change could do harm
     * @param advice what the command does not do, or why there is none
     */
    record Remedy(@Nullable String command, String advice) {

        /** The cause that this mends, which is known not to be a network policy. */
        Cause cause(Cause.Kind kind, String what, @Nullable String owner) {
            return new Cause(kind, what, owner, command, advice, null, false);
        }
    }

    /**
     * @param enter the words that run a command in the namespace
     * @param lasting where the lasting change belongs
     */
    Remedy of(Change change, NetworkStack stack, List<String> enter, String lasting) {
        Optional<String> objection = objection(change, stack);
        if (objection.isPresent()) {
            return new Remedy(null, (objection.get() + " " + lasting).strip());
        }
        String command = change.commands(stack).stream()
                .map(words -> ShellWords.join(
                        Stream.concat(enter.stream(), words.stream()).toList()))
                .collect(joining(" && "));
        return new Remedy(command, "This is a stop-gap%s. %s".formatted(extent(change), lasting));
    }

    private static String extent(Change change) {
        return switch (change) {
            case ExemptFlow exempt ->
                " for the source %s alone, and for the backends' present addresses"
                        .formatted(InetAddresses.toAddrString(
                                exempt.matches().getFirst().client()));
            case RemoveElement _, BypassRoutingRule _ -> " for this client alone";
            default -> "";
        };
    }

    /** Why the change is not offered. An empty text leaves the explanation to the advice on the lasting change. */
    private Optional<String> objection(Change change, NetworkStack stack) {
        return switch (change) {
            case ExemptFlow exempt ->
                toRule(exempt.blamed())
                        .or(() -> when(
                                exempt.blamed().owner() == null
                                        && exempt.blamed().dependsOnMarkOrSet(),
                                "The rule depends on a mark or a set. " + MAY_BE_A_POLICY))
                        .or(() -> when(
                                exempt.matches().getFirst().servers().size() > MOST_SERVERS,
                                "Accept the client's packets to the Service's backends ahead of it."))
                        .or(() -> toSource(exempt.matches().getFirst().client()))
                        .or(this::toOneFlow);
            case RemoveElement removal ->
                toRule(removal.blamed()).or(() -> toSource(removal.source())).or(this::toOneFlow);
            case BypassRoutingRule bypass ->
                when(
                                bypass.rule().mask() != 0 || bypass.rule().priority() < 2,
                                "Such a rule usually keeps a VPN's packets from leaving in clear, so find out what added it before you change it.")
                        .or(this::toOneFlow);
            case RemoveLeftovers leftovers ->
                when(
                        !leftovers.replaced(),
                        "Other Services may still work through these rules, so start kube-proxy before you remove them.");
            case AddRoute add ->
                when(EbpfDataPlanes.find().isPresent(), "A route added by hand could bypass the CNI's eBPF programs.")
                        .or(() -> Optional.ofNullable(add.replaced()).flatMap(Remedies::toRemoval));
            case DeleteRoute delete -> toRemoval(delete.route());
            case RestoreSysctl sysctl when sysctl.name().startsWith("net.bridge.") -> toFilteredBridges();
            case LoadModule _ -> toFilteredBridges();
            case RestoreSysctl sysctl ->
                when(
                        sysctl.name().equals("net.ipv6.conf.all.forwarding") && losesAdvertisedRoutes(stack),
                        "Turning it on would also end the routes that the node learns from its router, so first set accept_ra=2 on that interface.");
            case RaiseMtu raise ->
                when(
                        !raise.link().kind().matches("veth|bridge"),
                        "Raising the MTU of a network card or a tunnel can break all of its traffic.");
            case DeleteQdisc(Qdisc qdisc) ->
                when(
                        !qdisc.root() || qdisc.shapes() || !(qdisc.impairs() || qdisc.sent() == 0),
                        "Other traffic depends on the interface's qdiscs, so change only this one's settings.");
            case ReplaceNeighbour _, SetLink _, SetBridgePort _ -> Optional.empty();
        };
    }

    private Optional<String> toRule(BlamedRule blamed) {
        RuleOwner owner = blamed.owner();
        boolean policyMayUseIt = policies == Policies.Selected
                || policies == Policies.Denied
                || (policies == Policies.OtherKinds && !blamed.rule().inBuiltInChain());
        return when(owner != null && owner.role() != RuleOwner.Role.FIREWALL, "")
                .or(() -> when(blamed.policy() == null && policyMayUseIt, MAY_BE_A_POLICY))
                .or(
                        () -> when(
                                policies == Policies.Denied,
                                "A NetworkPolicy denies this client too, and an accept ahead of the CNI's rules would bypass it."))
                .or(() -> when(!blamed.rule().editable(), "Only the program that wrote it can change that chain."));
    }

    private Optional<String> toSource(InetAddress seen) {
        return when(
                !client.isEmpty() && !client.contains(seen),
                "The packet has been masqueraded to %s, so an accept would admit every client that gets that address."
                        .formatted(InetAddresses.toAddrString(seen)));
    }

    private Optional<String> toOneFlow() {
        return when(
                        standsFor == StandsFor.ALL_PODS,
                        "Accept the pods' traffic ahead of it. 'kubectl flushpoint diagnose SERVICE --from POD' gives a command for one pod.")
                .or(
                        () -> when(
                                standsFor == StandsFor.OUTSIDE_CLIENTS,
                                "Accept the balancer's or the clients' packets to that port ahead of it. There is no command, since only you know which of their addresses are meant to get in."));
    }

    /** With br_netfilter, packets between the ports of a bridge go through the forward hook too. */
    private static Optional<String> toFilteredBridges() {
        try (NftSocket kernel = new NftSocket()) {
            return when(
                    Stream.of(NftFamily.ip, NftFamily.ip6)
                            .anyMatch(
                                    family -> kernel.dropsByDefault(new NftSocket.Table(family, "filter"), "FORWARD")),
                    "The FORWARD chain drops by default, and would then also drop what crosses the node's bridges. Accept that traffic there first, and then turn on br_netfilter.");
        }
    }

    private static Optional<String> toRemoval(IpRoute route) {
        return when(
                !route.destination().isHost() || !route.addedByHand(),
                "The kernel or a routing daemon keeps that route, so do not delete it.");
    }

    /** A host that forwards ignores router advertisements, unless accept_ra is 2. */
    private static boolean losesAdvertisedRoutes(NetworkStack stack) {
        return stack.routes(IpFamily.IPv6).stream()
                .filter(IpRoute::advertised)
                .anyMatch(route -> stack.sysctl("net/ipv6/conf/" + stack.linkName(route.device()) + "/accept_ra")
                        .equals(Optional.of("1")));
    }

    private static Optional<String> when(boolean condition, String objection) {
        return condition ? Optional.of(objection) : Optional.empty();
    }
}
