package dev.flushpoint.agent.cni;

import dev.flushpoint.dataplane.network.Link;
import java.util.List;
import java.util.Optional;

/** The known CNIs. To add one, extend {@link Cni} and list it here. */
public final class Cnis {
    /** Flannel comes before Calico, since it does the routing where both run. The last few are known only by name. */
    public static final List<Cni> ALL = List.of(
            new Flannel(),
            new Calico(),
            new KubeRouter(),
            new Cni("Cilium, the CNI", "CILIUM_.*", "cilium_.*", "Cilium's agent", "k8s-app=cilium"),
            new Cni("Weave Net, the CNI", "WEAVE.*", "weave", "Weave Net's agent", "name=weave-net"),
            new Cni(
                    "the CNI's NetworkPolicy agent",
                    "inet kube-network-policies|inet kindnet-network-policies",
                    "",
                    "the NetworkPolicy agent",
                    "app in (kindnet, kube-network-policies)"));

    private Cnis() {}

    /** The CNI that routes between the nodes, by a node's interfaces. */
    public static Optional<Cni> routing(List<Link> links) {
        return ALL.stream().filter(cni -> links.stream().anyMatch(cni::made)).findFirst();
    }
}
