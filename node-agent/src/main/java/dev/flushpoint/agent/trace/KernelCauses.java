package dev.flushpoint.agent.trace;

import com.google.common.base.Splitter;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.Cause.Kind;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.trace.TraceEvent;
import dev.flushpoint.dataplane.trace.TracedPacket;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Finds the other reasons for which the kernel drops a packet: its TTL, IPsec policies, and a socket's limits. */
record KernelCauses(TracedNamespace namespace) {

    /** The least TTL with which a packet crosses two nodes. */
    private static final int ENOUGH_HOPS = 3;

    private static final String DEFAULT_PORTS = "32768 60999";

    Optional<Cause> expired(TracedPacket packet) {
        return Optional.of(packet)
                .filter(_ -> packet.ttl() <= 1 && !namespace.stack.owns(packet.destination()))
                .map(_ -> namespace
                        .cause(
                                Kind.DroppedByKernel,
                                "its TTL ran out",
                                "Look for a routing loop, or for a rule that lowers the TTL.")
                        .notAPolicy());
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
                .or(() -> namespace
                        .stack
                        .sysctl(setting.replace('.', '/'))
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
                .map(policy -> namespace
                        .cause(
                                Kind.DroppedByKernel,
                                "the xfrm policy `src %s dst %s dir %s` %s"
                                        .formatted(
                                                policy.source(),
                                                policy.destination(),
                                                policy.direction(),
                                                policy.blocks() ? "blocks it" : "requires IPsec for it"),
                                policy.blocks()
                                        ? "Find out what added the policy before you remove it: it may keep packets from leaving unencrypted."
                                        : "If `ip xfrm state` there shows no security association for it, the tunnel is down or the policy is left over.")
                        .notAPolicy());
    }

    /** @param where such as {@code after the prerouting hook} */
    Optional<Cause> byCounters(String where) {
        List<String> risen = namespace.risenDropCounters();
        if (risen.contains("TcpExtListenOverflows")) {
            return Optional.of(namespace
                    .cause(
                            Kind.DroppedByKernel,
                            "the server's accept queue is full (TcpExtListenOverflows rose)",
                            "The application does not accept connections fast enough, or is frozen. Check it, and its listen backlog.")
                    .notAPolicy());
        }
        return Optional.of(risen)
                .filter(_ -> !risen.isEmpty())
                .map(_ -> namespace.cause(
                        Kind.DroppedByKernel,
                        "the kernel dropped it %s, and these counters rose: %s"
                                .formatted(where, String.join(", ", risen)),
                        "Watch those counters with `nstat`."));
    }

    /** The client's kernel found no source port. */
    Optional<Cause> noPort(@Nullable String error) {
        if (error == null || !error.matches(".*(Cannot assign requested address|temporarily unavailable).*")) {
            return Optional.empty();
        }
        String range = "net.ipv4.ip_local_port_range=";
        String reserved = "net.ipv4.ip_local_reserved_ports=";
        String ports = namespace
                .stack
                .sysctl("net/ipv4/ip_local_port_range")
                .orElse(DEFAULT_PORTS)
                .replace('\t', ' ');
        String excluded =
                namespace.stack.sysctl("net/ipv4/ip_local_reserved_ports").orElse("");
        String what = "no source port is free in " + range + ports
                + (excluded.isEmpty() ? "" : ", with %s%.200s".formatted(reserved, excluded));
        String advice = "Check with `ss -s` whether the application leaks connections.";
        if (!excluded.isEmpty()) {
            return Optional.of(namespace.cause(
                    Kind.StoppedBySysctl, what, "Reserve only the ports that servers there need. " + advice));
        }
        return Optional.of(
                width(ports) < width(DEFAULT_PORTS)
                        ? namespace.cause(
                                Kind.StoppedBySysctl,
                                what,
                                new Change.RestoreSysctl("net.ipv4.ip_local_port_range", DEFAULT_PORTS),
                                advice)
                        : namespace.cause(Kind.StoppedBySysctl, what, advice));
    }

    private static int width(String range) {
        List<String> ends = Splitter.on(' ').splitToList(range);
        return Integer.parseInt(ends.getLast()) - Integer.parseInt(ends.getFirst());
    }
}
