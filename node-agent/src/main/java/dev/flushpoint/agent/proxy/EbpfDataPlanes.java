package dev.flushpoint.agent.proxy;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.api.Reason;
import dev.flushpoint.dataplane.linux.Interfaces;
import java.util.Map;
import java.util.Optional;

/** Data planes that translate ClusterIPs before netfilter sees them. Each is detected by a network interface. */
public final class EbpfDataPlanes {
    /** Cilium balances ClusterIP traffic from pods itself, even with kubeProxyReplacement off. */
    private static final Map<String, String> BY_INTERFACE =
            Map.of("cilium_host", "Cilium", "bpfin.cali", "Calico's eBPF data plane");

    private EbpfDataPlanes() {}

    /** The name of such a data plane, if one runs on this node. */
    public static Optional<String> find() {
        return BY_INTERFACE.entrySet().stream()
                .filter(each -> Interfaces.index(each.getKey()).isPresent())
                .map(Map.Entry::getValue)
                .findFirst();
    }

    /** @throws Refusal if such a data plane runs on this node */
    public static void refuse() {
        BY_INTERFACE.forEach((device, name) -> {
            if (Interfaces.index(device).isPresent()) {
                throw new Refusal(
                        Reason.UnsupportedDataPlane,
                        "%s serves ClusterIPs on this node (it has the interface %s), so kube-proxy's rules are not what carries the traffic. Choose a node where they are."
                                .formatted(name, device));
            }
        });
    }
}
