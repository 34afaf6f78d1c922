package dev.flushpoint.agent.trace;

import static java.util.Objects.requireNonNull;

import com.google.common.net.InetAddresses;
import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.Cause.Kind;
import dev.flushpoint.api.diagnosis.Passage;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.ProxySettings;
import dev.flushpoint.dataplane.trace.FoundRule;
import dev.flushpoint.dataplane.trace.Hook;
import dev.flushpoint.dataplane.trace.LegacyCounters;
import dev.flushpoint.dataplane.trace.TraceEvent.Verdict;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** Finds the rule that translated a packet wrongly, or kept it from being translated. */
record NatCauses(PacketEvents packet, ProbeTarget target) {
    private static final String DNAT = "DNAT|REDIRECT|NETMAP|dnat|redirect";
    static final String NOTRACK = "NOTRACK|--notrack|notrack";
    private static final String PROXY_TABLE = "ip6? kube-proxy";

    /** A request's destination was changed to something that is not a backend. */
    Optional<Cause> wrongDestination() {
        InetSocketAddress now = packet.last().flow().destination();
        if (now.equals(packet.first().flow().destination()) || target.backends().contains(now)) {
            return Optional.empty();
        }
        String effect = "sent it to %s, which is not a backend".formatted(Frontend.format(now));
        Optional<FoundRule> traced =
                packet.rules(Verdict.ACCEPT).filter(rule -> rule.has(DNAT)).findFirst();
        Optional<LegacyCounters.Match> counted = traced.isPresent()
                ? Optional.empty()
                : packet.legacyMatches()
                        .filter(match -> match.rule().has("REDIRECT|NETMAP")
                                || match.rule().has(addressPattern(now)))
                        .filter(match -> match.rule().has(DNAT))
                        .findFirst();
        Optional<FoundRule> rule = traced.or(() -> counted.map(LegacyCounters.Match::rule));
        if (rule.isEmpty()) {
            // IPVS translates with no rule, and a backend that has just left is no fault.
            if ((packet.entered(Hook.input) && packet.entered(Hook.output)) || proxyChangedItsRule(now)) {
                return Optional.empty();
            }
            String what = "a conntrack entry or a rule that could not be read " + effect;
            String advice = "Look for that address in `conntrack -L`, `iptables-save` and `nft list ruleset`.";
            return Optional.of(packet.namespace().cause(Kind.TranslatedWrongly, what, advice));
        }
        if (packet.namespace().pod != null && rule.get().has("REDIRECT|redirect")) {
            return Optional.of(toLocalProxy(rule.get(), now));
        }
        if (!writtenByAProxy(rule.get())) {
            return Optional.of(bypassed(Kind.TranslatedWrongly, rule.get(), effect));
        }
        return Optional.of(rule.get())
                .filter(found -> !live(found))
                .map(found -> leftOver(found, counted.map(LegacyCounters.Match::entrance), effect));
    }

    /**
     * Whether kube-proxy picked this address, and changed its rules before they were read, as it does when a backend
     * leaves. The traced rule is then gone, and the counters of iptables-legacy have started again.
     * There, a rule for that address on the packet's way has to be enough.
     */
    private boolean proxyChangedItsRule(InetSocketAddress picked) {
        return packet.rules(Verdict.ACCEPT).anyMatch(rule -> writtenByAProxy(rule) && !rule.editable())
                || packet.reachableLegacyRules()
                        .anyMatch(rule -> writtenByAProxy(rule) && rule.has(addressPattern(picked)));
    }

    /**
     * A rule that took the request before kube-proxy's rules could. In kube-proxy's own table, the flow must go to
     * those.
     */
    private Cause bypassed(Kind kind, FoundRule rule, String effect) {
        boolean ownTable = !rule.nft() && packet.namespace().pod == null && inProxysStore(rule);
        String instead = ownTable && !target.backends().isEmpty() ? "KUBE-SERVICES" : "ACCEPT";
        return new RuleCauses(packet).misdirected(kind, rule, effect, packet.first(), instead);
    }

    /** Going past a mesh's rule would bypass its policies, so no command is given. */
    private Cause toLocalProxy(FoundRule rule, InetSocketAddress proxy) {
        String effect = "redirected it to %s, where no proxy answers".formatted(Frontend.format(proxy));
        String advice =
                "Get the pod's sidecar running. If it should have none, replace the pod, since the rule is left over.";
        return new RuleCauses(packet).named(Kind.TranslatedWrongly, rule, effect, advice);
    }

    private static String addressPattern(InetSocketAddress address) {
        return "\\[?" + Pattern.quote(InetAddresses.toAddrString(address.getAddress())) + "]?(:\\d+)?";
    }

    private static boolean writtenByAProxy(FoundRule rule) {
        return rule.table().matches(PROXY_TABLE) || rule.chain().matches("KUBE-(SEP-.*|SVC-.*|SERVICES)");
    }

    /** Whether the running kube-proxy maintains the rule. The check of its rules then tells whether it is behind. */
    private boolean live(FoundRule rule) {
        return !rule.chain().equals("KUBE-SERVICES") && !rule.chain().equals("services") && inProxysStore(rule);
    }

    /** Whether the rule is where the running kube-proxy writes its own. */
    private boolean inProxysStore(FoundRule rule) {
        return packet.namespace()
                .proxy()
                .filter(info -> info.backend() == null
                        ? rule.table().matches(PROXY_TABLE)
                        : rule.store().endsWith("-" + info.backend()))
                .isPresent();
    }

    private Cause leftOver(FoundRule rule, Optional<FoundRule> entrance, String effect) {
        if (inProxysStore(rule)) {
            return bypassed(Kind.TranslatedWrongly, rule, effect);
        }
        String what = "%s %s. No running kube-proxy writes to %s"
                .formatted(rule, effect, rule.nft() ? "that table" : rule.store());
        FoundRule cut = entrance.or(() -> entranceOf(rule)).orElse(rule);
        String lasting =
                "These are old Service rules from before a change of mode or of iptables backend. A reboot removes them all.";
        Change removal =
                new Change.RemoveLeftovers(cut, packet.namespace().proxy().isPresent());
        return packet.namespace()
                .remedy(removal, lasting)
                .cause(Kind.TranslatedWrongly, Text.printable(what), "an earlier kube-proxy");
    }

    private Optional<FoundRule> entranceOf(FoundRule rule) {
        return packet.rules(Verdict.JUMP)
                .filter(jump -> jump.inBuiltInChain()
                        && jump.has("KUBE-SERVICES")
                        && jump.store().equals(rule.store())
                        && jump.table().equals(rule.table()))
                .findFirst();
    }

    /** A request for a Service's address got past the place where the client's node translates it. */
    Optional<Cause> notTranslated() {
        // IPVS translates in the input hook, or in the output hook for the node's own packets.
        boolean past = packet.entered(Hook.forward)
                || packet.entered(Hook.postrouting)
                || (packet.unfinishedHook().isEmpty() && !packet.onlyBridged());
        if (target.backends().isEmpty()
                || !past
                || !packet.last().flow().destination().equals(target.address())) {
            return Optional.empty();
        }
        String effect = "let it leave the nat table before kube-proxy's rules, so %s was never translated"
                .formatted(Frontend.format(target.address()));
        Supplier<Optional<Cause>> skipped =
                () -> packet.rule(NatCauses::endsTheNatChain, Verdict.ACCEPT, Verdict.RETURN)
                        .map(rule -> bypassed(Kind.NotTranslated, rule, effect));
        // A node-local DNS cache turns tracking off on purpose, and takes the packet itself.
        boolean taken = target.to() == PodProbe.Destination.DNS && packet.entered(Hook.input);
        return taken
                ? Optional.empty()
                : outsideNodePortAddresses().or(this::untracked).or(skipped).or(() -> Optional.of(noRule()));
    }

    private static boolean endsTheNatChain(FoundRule rule) {
        boolean onTheWay = rule.chain()
                .matches(
                        "PREROUTING|OUTPUT|KUBE-(SERVICES|NODEPORTS|SVC-.*|SEP-.*|EXT-.*)|nat-(prerouting|output)|services");
        return (rule.table().equals("nat") || rule.table().matches(PROXY_TABLE))
                && !rule.chain().matches("(?i).*postrouting.*")
                && (rule.has("ACCEPT|accept") || (onTheWay && rule.has("RETURN|return")));
    }

    private Optional<Cause> outsideNodePortAddresses() {
        InetAddress address = target.address().getAddress();
        return packet.namespace()
                .proxySettings()
                .filter(settings -> target.to() == PodProbe.Destination.NodePort
                        && packet.namespace().stack.owns(address)
                        && settings.opensNoNodePortsAt(address))
                .map(
                        settings -> packet.namespace()
                                .cause(
                                        Kind.OutsideNodePortAddresses,
                                        "%s is not in kube-proxy's nodePortAddresses, %s"
                                                .formatted(
                                                        InetAddresses.toAddrString(address),
                                                        String.join(", ", requireNonNull(settings.nodePortRanges()))),
                                        "Use an address of the node that is in those ranges. If clients need this one, ask an administrator to add its subnet."));
    }

    private Cause noRule() {
        boolean none = packet.namespace().proxy().isEmpty();
        String what = "no rule translated " + Frontend.format(target.address())
                + (none ? ", and no kube-proxy was found on the node" : "");
        String advice = none ? "Start kube-proxy there, or check the program that replaces it." : whenToRestart();
        return packet.namespace().cause(Kind.NotTranslated, what, advice);
    }

    /** kube-proxy does not tell which address it takes for the primary one. */
    private String whenToRestart() {
        boolean onlyPrimary = target.to() == PodProbe.Destination.NodePort
                && packet.namespace()
                        .proxySettings()
                        .map(ProxySettings::nodePortRanges)
                        .isEmpty();
        return (onlyPrimary
                        ? "kube-proxy may open NodePorts only at the node's primary address: see its nodePortAddresses. If this is that address, restart"
                        : "Restart")
                + " kube-proxy on that node. Look for an old entry in `conntrack -L` too.";
    }

    private Optional<Cause> untracked() {
        String effect = "turned conntrack off for it, and NAT needs conntrack";
        RuleCauses rules = new RuleCauses(packet);
        boolean local = packet.direction() == Passage.Direction.Request && packet.entered(Hook.input);
        return packet.ruleWith(Verdict.CONTINUE, NOTRACK)
                .map(rule -> local
                        ? rules.named(
                                Kind.NotTranslated,
                                rule,
                                effect,
                                "The node has this address itself, so a program there is meant to answer, such as a node-local DNS cache. Get that running.")
                        : rules.misdirected(Kind.NotTranslated, rule, effect, packet.first(), "ACCEPT"));
    }

    /** A reply goes on to the client with a source that the client did not ask for. */
    Optional<Cause> replyNotTranslated() {
        InetSocketAddress source = packet.last().flow().source();
        if (source.equals(target.address())) {
            return Optional.empty();
        }
        String effect = "the reply kept the source %s, and the client expects %s"
                .formatted(Frontend.format(source), Frontend.format(target.address()));
        if (packet.onlyBridged()) {
            return Optional.of(BridgeCause.of(
                    packet.namespace().stack,
                    IpFamily.of(source.getAddress()),
                    "the reply crossed the bridge without conntrack: " + effect));
        }
        String advice =
                "The reply must pass through the node that translated the request, and conntrack must find it valid there. Check the routes back, and the masquerade rules.";
        return untracked()
                .or(() -> packet.ruleWith(Verdict.ACCEPT, "SNAT|snat")
                        .map(rule -> wrongSource(rule, "changed the reply: " + effect)))
                .or(() -> Optional.of(packet.namespace().cause(Kind.NotTranslated, effect, advice)));
    }

    /**
     * A request's source was changed to an address at which the reply may not come back. A CNI or a mesh does so by
     * design.
     */
    Optional<Cause> foreignSource() {
        InetAddress now = packet.last().source();
        if (now.equals(packet.first().source()) || packet.namespace().stack.owns(now)) {
            return Optional.empty();
        }
        String effect = "changed its source to %s, which is not an address of the sender"
                .formatted(InetAddresses.toAddrString(now));
        return packet.ruleWith(Verdict.ACCEPT, "SNAT|NETMAP|snat")
                .filter(rule -> RuleOwner.of(rule, List.of())
                        .filter(owner -> owner.role() != RuleOwner.Role.FIREWALL)
                        .isEmpty())
                .map(rule -> wrongSource(rule, effect));
    }

    private Cause wrongSource(FoundRule rule, String effect) {
        return new RuleCauses(packet).misdirected(Kind.TranslatedWrongly, rule, effect, packet.asRouted(), "ACCEPT");
    }
}
