package dev.flushpoint.agent.trace;

import dev.flushpoint.agent.cni.Cni;
import dev.flushpoint.agent.cni.Cnis;
import dev.flushpoint.agent.cni.Drop;
import dev.flushpoint.dataplane.trace.FoundRule;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A program that writes rules, known by the names of its tables and chains. A name only adds to the advice:
 * {@link Remedies} is safe for a program that is not listed.
 *
 * @param lasting where a change to its rules belongs
 * @param cni null unless its role is CNI
 */
public record RuleOwner(
        String names,
        String name,
        Role role,
        String lasting,
        @Nullable Cni cni) {
    static final String UNKNOWN = "Find out what added the rule, and narrow or remove it there.";

    private static final String PROXY_CHAINS =
            "KUBE-(SERVICES|EXTERNAL-SERVICES|NODEPORTS|POSTROUTING|FORWARD|(PROXY-)?FIREWALL|(SVC|SVL|SEP|EXT|FW)-.*)";

    private static final List<RuleOwner> ALL = Stream.concat(
                    Cnis.ALL.stream().map(RuleOwner::of),
                    Stream.of(
                            firewall(
                                    "DOCKER(-.*)?",
                                    "Docker",
                                    "The lasting change is a rule in DOCKER-USER, or from Docker 28 ip-forward-no-drop in its daemon.json."),
                            firewall(
                                    "ufw6?-.*",
                                    "ufw",
                                    "The lasting change is a 'ufw route allow' or 'ufw allow' rule for the pods' range."),
                            firewall(
                                    "inet firewalld|(INPUT|FORWARD)_(direct|ZONES|POLICIES).*",
                                    "firewalld",
                                    "The lasting change is a firewalld zone or policy that allows the pods' range."),
                            firewall(
                                    "f2b-.*|inet f2b-table",
                                    "fail2ban",
                                    "The lasting change is the pods' range in the jail's ignoreip."),
                            firewall(
                                    "ts-(input|forward)",
                                    "Tailscale",
                                    "The lasting change is in Tailscale's netfilter settings."),
                            mesh("ISTIO_.*", "the Istio sidecar"),
                            mesh("PROXY_INIT_.*", "the Linkerd sidecar"),
                            new RuleOwner(
                                    PROXY_CHAINS + "|ip6? kube-proxy",
                                    "kube-proxy",
                                    Role.KUBE_PROXY,
                                    "Leave kube-proxy's chains to it. If it did not write this rule, restart it, and it removes the rule.",
                                    null)))
            .toList();

    /** What a program is there for. */
    public enum Role {
        /** A host firewall, which enforces no network policy. */
        FIREWALL,
        CNI,
        MESH,
        KUBE_PROXY
    }

    private static RuleOwner firewall(String names, String name, String lasting) {
        return new RuleOwner(names, name, Role.FIREWALL, lasting, null);
    }

    private static RuleOwner of(Cni cni) {
        return new RuleOwner(cni.rules(), cni.name(), Role.CNI, Drop.LEAVE_THE_RULES, cni);
    }

    private static RuleOwner mesh(String names, String name) {
        return new RuleOwner(
                names,
                name,
                Role.MESH,
                "The mesh's security depends on its rules, so leave them in place. Check the mesh's proxy and its settings.",
                null);
    }

    /** @param table with its family, such as "ip filter" */
    public static Optional<RuleOwner> of(String table, String chain) {
        return ALL.stream()
                .filter(owner -> table.matches(owner.names) || chain.matches(owner.names))
                .findFirst();
    }

    /** @param crossed the chains of the rule's table that the packet passed through. They show who set a policy. */
    static Optional<RuleOwner> of(FoundRule rule, List<String> crossed) {
        return of(rule.table(), rule.chain())
                .or(() -> ALL.stream()
                        .filter(owner -> rule.text() == null && owner.role == Role.FIREWALL)
                        .filter(owner -> crossed.stream().anyMatch(chain -> chain.matches(owner.names)))
                        .findFirst());
    }

    /** What to do about one of its rules that dropped a packet. */
    String adviceOn(FoundRule drop) {
        if (role == Role.KUBE_PROXY && drop.has("INVALID|invalid")) {
            return "kube-proxy drops what conntrack finds invalid. " + Drop.FIND_ONE_WAY_ROUTE;
        }
        return lasting;
    }
}
