package dev.flushpoint.agent.trace;

import com.google.common.base.Splitter;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.Cause.Kind;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.trace.TraceEvent;
import dev.flushpoint.dataplane.trace.TracedPacket;
import java.util.List;
import java.util.Optional;

/** Finds the other reasons for which the kernel drops a packet: its TTL, IPsec policies, and a socket's limits. */
record KernelCauses(TracedNamespace namespace) {

    /** The least TTL with which a packet crosses two nodes. */
    private static final int ENOUGH_HOPS = 3;

    private static final String PORT_RANGE = "net.ipv4.ip_local_port_range";
    private static final String RESERVED_PORTS = "net.ipv4.ip_local_reserved_ports";
    private static final String DEFAULT_PORTS = "32768 60999";

    Optional<Cause> expired(TracedPacket packet) {
        return packet.ttl() <= 1 && !namespace.stack.owns(packet.destination())
                ? Optional.of(dropped("its TTL ran out", "Look for a routing loop, or for a rule that lowers the TTL."))
                : Optional.empty();
    }

    /** A drop that no network policy can have caused. */
    private Cause dropped(String what, String advice) {
        return namespace.cause(Kind.DroppedByKernel, what, advice).notAPolicy();
    }

    /** What left the packet too few hops in this namespace. */
    Optional<Cause> lowTtl(PacketEvents packet) {
        if (packet.last().ttl() >= ENOUGH_HOPS) {
            return Optional.empty();
        }
        String setting = "net.ipv4.ip_default_ttl";
        return packet.ruleWith(TraceEvent.Verdict.CONTINUE, "TTL|HL|ttl|hoplimit")
                .map(rule -> new RuleCauses(packet)
                        .named(Kind.DroppedByRule, rule, "lowered its TTL, which then ran out", RuleOwner.UNKNOWN))
                .or(() -> sysctl(setting)
                        .filter(ttl -> packet.arrivedOn() == 0 && Integer.parseInt(ttl) < ENOUGH_HOPS)
                        .map(ttl -> namespace.cause(
                                Kind.StoppedBySysctl,
                                "%s=%s is too few hops".formatted(setting, ttl),
                                new Change.RestoreSysctl(setting, "64"),
                                Cause.PERSIST_SYSCTL)));
    }

    /** A blocking policy is often what keeps packets from leaving in clear, so no command removes it. */
    Optional<Cause> ipsec(Tuple flow, int mark) {
        return namespace.stack.ipsecPolicies(flow.family()).stream()
                .filter(policy -> policy.selects(flow, mark))
                .findFirst()
                .map(
                        policy -> dropped(
                                "the xfrm policy `src %s dst %s dir %s` %s"
                                        .formatted(
                                                policy.source(),
                                                policy.destination(),
                                                policy.direction(),
                                                policy.blocks() ? "blocks it" : "requires IPsec for it"),
                                policy.blocks()
                                        ? "Find out what added the policy before you remove it: it may keep packets from leaving unencrypted."
                                        : "If `ip xfrm state` there shows no security association for it, the tunnel is down or the policy is left over."));
    }

    /** @param where such as {@code after its prerouting hook} */
    Optional<Cause> byCounters(String where) {
        List<String> risen = namespace.risenDropCounters();
        if (risen.contains("TcpExtListenOverflows")) {
            return Optional.of(
                    dropped(
                            "the server's accept queue is full (TcpExtListenOverflows rose)",
                            "The application does not accept connections fast enough, or is frozen. Check it, and its listen backlog."));
        }
        String what =
                "the kernel dropped it %s, and these counters rose: %s".formatted(where, String.join(", ", risen));
        return risen.isEmpty()
                ? Optional.empty()
                : Optional.of(namespace.cause(Kind.DroppedByKernel, what, "Watch those counters with `nstat`."));
    }

    /** The client's kernel found no source port. */
    Cause noPort() {
        String ports = sysctl(PORT_RANGE).orElse(DEFAULT_PORTS).replace('\t', ' ');
        String reserved = sysctl(RESERVED_PORTS).orElse("");
        String what = "no source port is free in %s=%s".formatted(PORT_RANGE, ports);
        String advice = "Check with `ss -s` whether the application leaks connections.";
        if (!reserved.isEmpty()) {
            return namespace.cause(
                    Kind.StoppedBySysctl,
                    "%s, with %s=%.200s".formatted(what, RESERVED_PORTS, reserved),
                    "Reserve only the ports that servers there need. " + advice);
        }
        Change widen = width(ports) < width(DEFAULT_PORTS) ? new Change.RestoreSysctl(PORT_RANGE, DEFAULT_PORTS) : null;
        return namespace.cause(Kind.StoppedBySysctl, what, widen, advice);
    }

    private Optional<String> sysctl(String name) {
        return namespace.stack.sysctl(name.replace('.', '/'));
    }

    private static int width(String range) {
        List<String> ends = Splitter.on(' ').splitToList(range);
        return Integer.parseInt(ends.getLast()) - Integer.parseInt(ends.getFirst());
    }
}
