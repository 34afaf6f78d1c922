package dev.flushpoint.dataplane.iptables;

import com.google.common.base.CharMatcher;
import java.util.Map;
import java.util.Set;

/**
 * Which chains and rules are kube-proxy's. The KUBE- prefix proves nothing, since kubelet and several CNIs use it too.
 * KUBE-FIREWALL is left out on purpose: kubelet shares it, and it guards loopback.
 */
final class Ownership {
    static final String CANARY = "KUBE-PROXY-CANARY";

    private static final Set<String> PER_SERVICE =
            Set.of("KUBE-SVC-", "KUBE-SVL-", "KUBE-EXT-", "KUBE-XLB-", "KUBE-FW-", "KUBE-SEP-");
    private static final int HASH_LENGTH = 16;
    private static final CharMatcher BASE32 =
            CharMatcher.inRange('A', 'Z').or(CharMatcher.inRange('2', '7')).precomputed();
    private static final Map<String, Set<String>> SHARED = Map.of(
            "nat",
                    Set.of(
                            "KUBE-SERVICES",
                            "KUBE-NODEPORTS",
                            "KUBE-POSTROUTING",
                            "KUBE-MARK-MASQ",
                            "KUBE-NODE-PORT",
                            "KUBE-LOAD-BALANCER"),
            "filter",
                    Set.of(
                            "KUBE-SERVICES",
                            "KUBE-EXTERNAL-SERVICES",
                            "KUBE-NODEPORTS",
                            "KUBE-FORWARD",
                            "KUBE-PROXY-FIREWALL",
                            "KUBE-NODE-PORT",
                            "KUBE-SOURCE-RANGES-FIREWALL",
                            "KUBE-IPVS-FILTER",
                            "KUBE-IPVS-OUT-FILTER"));

    private Ownership() {}

    /** Whether all Services share this chain. Every sync rewrites all shared chains together. */
    static boolean shared(Table table, String chain) {
        return sharedChains(table).contains(chain);
    }

    static Set<String> sharedChains(Table table) {
        return SHARED.getOrDefault(table.name(), Set.of());
    }

    /** Whether the chain belongs to one Service. Only a full sync or a change to that Service rewrites it. */
    static boolean perService(Table table, String chain) {
        int hash = chain.length() - HASH_LENGTH;
        return table.name().equals("nat")
                && hash > 0
                && PER_SERVICE.contains(chain.substring(0, hash))
                && BASE32.matchesAllOf(chain.substring(hash));
    }

    static boolean owned(Table table, String chain) {
        return shared(table, chain) || perService(table, chain) || chain.equals(CANARY);
    }

    /** Whether a built-in chain's rule is kube-proxy's jump, and not someone else's jump to the same chain. */
    static boolean hook(Table table, Rule rule) {
        return shared(table, rule.target())
                && rule.option("--comment")
                        .filter(comment -> comment.startsWith("\"kubernetes ") || comment.startsWith("\"kube-proxy "))
                        .isPresent();
    }
}
