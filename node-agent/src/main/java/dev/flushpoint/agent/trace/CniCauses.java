package dev.flushpoint.agent.trace;

import com.google.common.net.InetAddresses;
import dev.flushpoint.agent.cni.Cni;
import dev.flushpoint.agent.cni.CniAgent;
import dev.flushpoint.agent.cni.Cnis;
import dev.flushpoint.agent.cni.Drop;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.Cause.Kind;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.network.Link;
import dev.flushpoint.dataplane.trace.FoundRule;
import dev.flushpoint.dataplane.trace.Hook;
import dev.flushpoint.dataplane.trace.TracedPacket;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;

/** Tells a CNI's policy from a CNI that is not doing its job. */
record CniCauses(PacketEvents packet) {
    /** The advice where the CNI that routes a node's pods has left something undone there. */
    static String restartAgent(TracedNamespace node) {
        return restartAgent(node.stack.links());
    }

    /** The same for the CNI that made these interfaces. In Canal, a pod's own interface is not flannel's. */
    static String restartAgent(List<Link> links) {
        return Cnis.routing(links)
                .map(CniAgent::restart)
                .orElse("Restart the CNI's pod on that node, which writes the routes to pods.");
    }

    /**
     * Whether the node's own routes can lead into a tunnel. One that eBPF or Open vSwitch serves has no address, or has
     * filters.
     */
    static boolean hasTunnel(TracedNamespace node, IpFamily family) {
        return node.stack.links().stream()
                .anyMatch(link -> link.udpTunnel()
                        && node.stack.subnets(family, link.index()).stream()
                                .anyMatch(subnet -> !subnet.address().isLinkLocalAddress())
                        && node.stack.qdiscs().stream()
                                .noneMatch(qdisc -> qdisc.ingress() && qdisc.device() == link.index()));
    }

    /** Adds to the drop by a CNI's rule why it happened. */
    Cause explained(Cause dropped, Cni cni, FoundRule rule) {
        Drop drop = cni.explain(
                rule,
                packet.last().destination(),
                chain -> packet.namespace().rules.chainBeside(rule, chain));
        List<InetAddress> client = packet.namespace().scope.remedies().client();
        if (drop.policies() != null
                && toAServer()
                && !client.isEmpty()
                && !client.contains(packet.last().source())) {
            drop = new Drop(
                    "%s. The policies saw the source %s and not the pod's own address, since it was masqueraded on the way"
                            .formatted(
                                    drop.why(),
                                    InetAddresses.toAddrString(packet.last().source()))
                            .replaceFirst("^\\. ", ""),
                    "kube-proxy masquerades a pod outside its clusterCIDR, every pod with masqueradeAll, and connections to a NodePort. Correct that, since a policy that admits the node's address admits all who are masqueraded.",
                    drop.policies());
        }
        boolean outOfDate = drop.byNetworkPoliciesAlone() && allowedByTheApi();
        String why = outOfDate
                ? drop.why()
                        + ". The NetworkPolicies do allow it as they are now, so the node's rules are probably out of date"
                : drop.why();
        String advice = outOfDate ? null : drop.advice();
        return new Cause(
                dropped.kind(),
                dropped.what() + (why.isEmpty() ? "" : ". " + Text.printable(why)),
                dropped.owner(),
                null,
                advice == null ? CniAgent.restart(cni) : advice,
                dropped.rule(),
                drop.policies() != null && !outOfDate);
    }

    /** False for a reply, and for a tunnel's outer packet. */
    private boolean toAServer() {
        return packet.namespace().scope.servers().contains(packet.last().flow().destination());
    }

    /** The policies were evaluated from the client's own address, and leniently for a pod on the host's network. */
    private boolean allowedByTheApi() {
        TraceScope scope = packet.namespace().scope;
        return scope.remedies().policies() != PacketSpec.Policies.Denied
                && scope.remedies().client().contains(packet.last().source())
                && toAServer()
                && scope.inPodNetwork(packet.last().source())
                && scope.inPodNetwork(packet.last().destination());
    }

    /**
     * A pod's request for another node's own address left beside the tunnel, where a pod's address is usually unknown.
     */
    Optional<Cause> notMasqueraded() {
        TracedNamespace node = packet.namespace();
        TracedPacket last = packet.last();
        boolean unmasked = node.pod == null
                && packet.lastFinished(Hook.postrouting)
                && node.localPods.endOf(last.source()).isPresent()
                && last.destination().equals(node.scope.nodeAddresses().get(last.destination()))
                && hasTunnel(node, last.flow().family());
        return unmasked
                ? Optional.of(node.cause(
                                Kind.NotMasqueraded,
                                "no rule masqueraded it, so it left on %s with the pod's address %s"
                                        .formatted(
                                                node.stack.linkName(last.out()),
                                                InetAddresses.toAddrString(last.source())),
                                "Check that the CNI is set to masquerade, as with flanneld's --ip-masq or an IPPool's natOutgoing. If it is, its rule was lost. "
                                        + restartAgent(node))
                        .notAPolicy())
                : Optional.empty();
    }
}
