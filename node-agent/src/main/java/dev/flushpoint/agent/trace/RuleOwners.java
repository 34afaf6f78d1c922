package dev.flushpoint.agent.trace;

import dev.flushpoint.dataplane.trace.FoundRule;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Tells which program a rule belongs to, from the names that programs give their tables and chains. */
final class RuleOwners {
    /** These set a built-in chain's policy to DROP. */
    private static final Map<String, String> FIREWALLS = Map.of(
            "DOCKER(-.*)?", "Docker",
            "ufw6?-.*", "ufw",
            "inet firewalld|(INPUT|FORWARD)_(direct|ZONES|POLICIES).*", "firewalld");

    private static final Map<String, String> OTHERS = Map.of(
            "cali-.*|ip6? calico", "Calico, the CNI",
            "CILIUM_.*", "Cilium, the CNI",
            "KUBE-(ROUTER|POD-FW|NWPLCY)-.*", "kube-router, the CNI",
            "FLANNEL-.*", "Flannel, the CNI",
            "WEAVE.*", "Weave Net, the CNI",
            "inet kube-network-policies|inet kindnet-network-policies", "the CNI's NetworkPolicy agent",
            "ISTIO_.*", "the Istio sidecar",
            "PROXY_INIT_.*", "the Linkerd sidecar",
            "f2b-.*|inet f2b-table", "fail2ban",
            "ts-(input|forward)", "Tailscale");

    private RuleOwners() {}

    /** @param crossed the chains of the rule's table that the packet passed through */
    static Optional<String> of(FoundRule rule, List<String> crossed) {
        List<String> own = List.of(rule.table(), rule.chain());
        return find(FIREWALLS, own)
                .or(() -> find(OTHERS, own))
                .or(() -> rule.text() == null ? find(FIREWALLS, crossed) : Optional.empty());
    }

    private static Optional<String> find(Map<String, String> owners, List<String> names) {
        return names.stream()
                .flatMap(name -> owners.entrySet().stream().filter(owner -> name.matches(owner.getKey())))
                .map(Map.Entry::getValue)
                .findFirst();
    }
}
