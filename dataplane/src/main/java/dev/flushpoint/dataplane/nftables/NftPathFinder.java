package dev.flushpoint.dataplane.nftables;

import dev.flushpoint.dataplane.rules.RulePath;
import java.net.InetSocketAddress;
import java.util.List;

/** Follows a packet from a dispatch map's element. */
record NftPathFinder(NftTable table, RulePath trace) {
    /** Skips rules that match only some source addresses. A rule with several targets picks among them evenly. */
    void followChain(String chain, double share) {
        if (!chain.startsWith("endpoint-")) {
            trace.step("chain " + chain);
        }
        for (String rule : table.rules(chain)) {
            List<String> next = NftTable.jumps(rule).toList();
            List<InetSocketAddress> backends = NftablesSnapshot.backends(rule).toList();
            if (rule.contains("saddr @affinity-")) {
                trace.affinity();
            }
            if (rule.matches("(ip6?|fib) saddr [^!].*")) {
                continue;
            }
            if (next.contains("mark-for-masquerade") || rule.contains("meta mark set")) {
                trace.masquerade(!rule.contains("!="));
            } else if (!next.isEmpty() || !backends.isEmpty()) {
                next.forEach(target -> followChain(target, share / next.size()));
                backends.forEach(backend -> trace.backend(backend, share / backends.size()));
                return;
            }
        }
    }
}
