package dev.flushpoint.dataplane.iptables;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.RulePath;
import java.util.Optional;

/** Follows a packet through the nat table. */
record NatPathFinder(Table nat, IpFamily family, RulePath trace) {
    /** Whether packets get into KUBE-SERVICES at all. */
    boolean enter() {
        boolean hooked = nat.rules("PREROUTING").stream().anyMatch(rule -> Ownership.hook(nat, rule));
        trace.step(hooked ? "hook nat PREROUTING" : "hook nat PREROUTING is missing");
        return hooked;
    }

    void follow(Frontend frontend) {
        boolean nodePort = frontend.address() == null;
        String dispatch = nodePort ? "KUBE-NODEPORTS" : "KUBE-SERVICES";
        Optional<Rule> match = nat.rules(dispatch).stream()
                .filter(rule -> Ownership.perService(nat, rule.target())
                        && rule.frontend(family, nodePort).equals(Optional.of(frontend)))
                .reduce((_, last) -> last);
        trace.step("chain " + dispatch + (match.isEmpty() ? " has no rule for it" : ""));
        match.ifPresent(rule -> followChain(rule.target(), 1));
    }

    /** A probability applies to the packets that earlier rules left, so 33%, 50% and 100% are a third each. */
    private void followChain(String chain, double share) {
        boolean endpoint = chain.startsWith("KUBE-SEP-");
        if (!endpoint) {
            trace.step("chain " + chain);
        }
        double left = share;
        for (Rule rule : nat.rules(chain)) {
            // A firewall chain has only rules for source ranges. The client is assumed to be in an allowed range.
            boolean sourceSpecific = !chain.startsWith("KUBE-FW-")
                    && (rule.option("-s").isPresent()
                            || rule.option("--src-type").isPresent());
            if (rule.text().contains(" --rcheck")) {
                trace.affinity();
            }
            if (sourceSpecific || left == 0 || rule.text().contains(" --rcheck")) {
                continue;
            }
            if (rule.target().equals("KUBE-MARK-MASQ")) {
                trace.masquerade(!rule.text().contains("! -"));
            } else if (Ownership.perService(nat, rule.target())) {
                double taken = left
                        * rule.option("--probability").map(Double::parseDouble).orElse(1.0);
                followChain(rule.target(), taken);
                left -= taken;
            } else {
                double reached = left;
                rule.option("--to-destination").ifPresent(backend -> trace.backend(Frontend.backend(backend), reached));
            }
        }
    }
}
