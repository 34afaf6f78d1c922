package dev.flushpoint.agent.trace;

import com.google.common.net.InetAddresses;
import dev.flushpoint.agent.trace.Remedies.Remedy;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.Cause.Kind;
import dev.flushpoint.api.diagnosis.Passage.Direction;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.trace.BlockList;
import dev.flushpoint.dataplane.trace.FlowMatch;
import dev.flushpoint.dataplane.trace.FoundRule;
import dev.flushpoint.dataplane.trace.Hook;
import dev.flushpoint.dataplane.trace.LegacyCounters;
import dev.flushpoint.dataplane.trace.TraceEvent;
import dev.flushpoint.dataplane.trace.TraceEvent.Verdict;
import dev.flushpoint.dataplane.trace.TracedPacket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Finds the firewall rule or the chain's policy that dropped a packet, and how one flow can be let past a rule. */
record RuleCauses(PacketEvents packet) {
    private static final String ACCEPT = "ACCEPT";
    private static final String OWN_RATE =
            ". It limits a rate, and a diagnosis's own probes count against that: far fewer are sent with --for";

    /** Empty if the packet was not lost inside a hook. */
    Optional<Cause> dropped() {
        TraceEvent last = packet.events().getLast();
        if (!last.own() && (last.verdict() == Verdict.DROP || last.verdict() == Verdict.TAKEN)) {
            FoundRule rule = packet.namespace().rules.of(last);
            List<String> crossed = packet.events().stream()
                    .filter(event -> event.table().equals(last.table()))
                    .map(TraceEvent::chain)
                    .toList();
            BlamedRule blamed = new BlamedRule(
                    rule, packet.lastJumps(), RuleOwner.of(rule, crossed).orElse(null), true);
            return Optional.of(last.verdict() == Verdict.DROP ? drop(blamed, "") : taken(blamed));
        }
        return packet.unfinishedHook().map(hook -> inLegacyRules(hook).orElseGet(() -> unexplained(hook)));
    }

    private Optional<Cause> inLegacyRules(Hook hook) {
        List<LegacyCounters.Match> met = packet.legacyMatches(hook);
        List<String> crossed = met.stream().map(match -> match.rule().chain()).toList();
        return met.stream()
                .filter(match -> match.rule().text() == null || match.rule().has("DROP|REJECT|NFQUEUE"))
                .findFirst()
                .map(match -> new BlamedRule(
                        match.rule(),
                        List.of(match.entrance()),
                        RuleOwner.of(match.rule(), crossed).orElse(null),
                        true))
                .map(blamed -> blamed.rule().has("NFQUEUE")
                        ? taken(blamed)
                        : drop(
                                blamed,
                                blamed.dependsOnMarkOrSet()
                                        ? ", unless other traffic raised its counter"
                                        : ", as its counter shows"));
    }

    private Cause drop(BlamedRule blamed, String evidence) {
        FoundRule rule = blamed.rule();
        boolean request = packet.direction() == Direction.Request;
        FlowMatch flow = flow(packet.last().flow(), rule.table().equals("filter"));
        // The replies pass the same chain, except in the hooks of a packet's sender and receiver.
        boolean replies = request
                && !rule.has("--dports?|dport")
                && packet.lastHook()
                        .filter(hook -> hook == Hook.input || hook == Hook.output)
                        .isEmpty();
        Change change = BlockList.of(rule, flow.client(), request, packet.namespace().tools)
                .<Change>map(list -> new Change.RemoveElement(blamed, list, flow.client()))
                .orElseGet(() -> new Change.ExemptFlow(
                        blamed, replies ? List.of(flow, repliesTo(flow)) : List.of(flow), ACCEPT));
        Cause cause = cause(
                rule.text() == null ? Kind.DroppedByChainPolicy : Kind.DroppedByRule,
                blamed,
                (rule.has("REJECT|reject") ? "rejected it" : "dropped it")
                        + evidence
                        + (rule.has("limit|hashlimit") ? OWN_RATE : ""),
                change);
        return Optional.ofNullable(blamed.owner())
                .filter(_ -> packet.namespace().pod == null)
                .map(RuleOwner::cni)
                .map(cni -> new CniCauses(packet).explained(cause, cni, rule))
                .orElse(cause);
    }

    private Cause taken(BlamedRule blamed) {
        return cause(
                Kind.DroppedByRule,
                blamed,
                "took it, and did not give it back",
                new Remedy(
                        null,
                        "A program decides about the packets that this rule hands to it, and may enforce a policy. Check that it runs, and read its log."));
    }

    /**
     * A rule that changed the packet's addresses, or kept them from being changed.
     *
     * @param seen the packet as it came to the rule
     * @param target where the flow is to go instead, as iptables names it
     */
    Cause misdirected(Kind kind, FoundRule rule, String effect, TracedPacket seen, String target) {
        BlamedRule blamed = changing(rule);
        FlowMatch flow = flow(seen.flow(), false);
        boolean replies = rule.has(NatCauses.NOTRACK) && !flow.reply() && !rule.has("--dports?|dport");
        return cause(
                kind,
                blamed,
                effect,
                new Change.ExemptFlow(blamed, replies ? List.of(flow, repliesTo(flow)) : List.of(flow), target));
    }

    /** A rule that changed the packet, and that no flow can safely be let past. */
    Cause named(Kind kind, FoundRule rule, String effect, String advice) {
        return cause(kind, changing(rule), effect, new Remedy(null, advice));
    }

    private static BlamedRule changing(FoundRule rule) {
        return new BlamedRule(rule, List.of(), RuleOwner.of(rule, List.of()).orElse(null), false);
    }

    /**
     * The traced flow, to every backend that the Service could have picked.
     *
     * @param afterNat whether the rule comes after DNAT, which the trace does not show within iptables-legacy
     */
    private FlowMatch flow(Tuple seen, boolean afterNat) {
        boolean reply = packet.direction() == Direction.Reply;
        Tuple request = reply ? seen.reversed() : seen;
        Set<InetSocketAddress> backends = packet.namespace().scope.servers();
        InetSocketAddress server = request.destination();
        FlowMatch one = new FlowMatch(
                request.protocol(),
                request.source().getAddress(),
                List.of(server.getAddress()),
                server.getPort(),
                reply);
        boolean anyBackend = backends.contains(server)
                ? !packet.namespace().stack.owns(server.getAddress())
                : afterNat
                        && packet.namespace().pod == null
                        && packet.lastHook().equals(Optional.of(Hook.output));
        return anyBackend ? toBackends(one) : one;
    }

    private FlowMatch toBackends(FlowMatch one) {
        List<InetSocketAddress> backends = packet.namespace().scope.servers().stream()
                .filter(backend -> IpFamily.of(backend.getAddress()) == IpFamily.of(one.client()))
                .sorted(Comparator.comparing(backend -> InetAddresses.toBigInteger(backend.getAddress())))
                .toList();
        if (backends.isEmpty()) {
            return one;
        }
        int port = backends.stream().anyMatch(backend -> backend.getPort() == one.port())
                ? one.port()
                : backends.getFirst().getPort();
        List<InetAddress> servers = backends.stream()
                .filter(backend -> backend.getPort() == port)
                .map(InetSocketAddress::getAddress)
                .toList();
        return new FlowMatch(one.protocol(), one.client(), servers, port, one.reply());
    }

    /** On a node a reply has its backend's address until it leaves. In the client's pod it has the Service's. */
    private FlowMatch repliesTo(FlowMatch request) {
        return (packet.namespace().pod == null ? toBackends(request) : request).replies();
    }

    private Cause cause(Kind kind, BlamedRule blamed, String effect, Change change) {
        RuleOwner owner = blamed.owner();
        String lasting =
                owner == null ? RuleOwner.UNKNOWN : blamed.drops() ? owner.adviceOn(blamed.rule()) : owner.lasting();
        return cause(kind, blamed, effect, packet.namespace().remedy(change, lasting));
    }

    private static Cause cause(Kind kind, BlamedRule blamed, String effect, Remedy remedy) {
        return new Cause(
                kind,
                Text.printable(blamed.rule() + " " + effect),
                blamed.owner() == null ? null : blamed.owner().name(),
                remedy.command(),
                remedy.advice(),
                blamed.rule().id(),
                blamed.policy());
    }

    private Cause unexplained(Hook hook) {
        boolean bridged = packet.lastCheckpoint().orElseThrow().bridged();
        return packet.namespace()
                .cause(
                        Kind.DroppedByKernel,
                        "it was lost in the %s%s hook, and no rule that could be read dropped it"
                                .formatted(bridged ? "bridge's " : "", hook),
                        bridged
                                ? "Look at `ebtables-legacy -L`."
                                : "Conntrack, NAT with no free port, and IPVS also drop there: look at `conntrack -S` and `dmesg`.");
    }
}
