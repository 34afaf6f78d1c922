package dev.flushpoint.agent.probe;

import dev.flushpoint.api.Family;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProbeResult.From;
import dev.flushpoint.api.ProbeResult.To;
import dev.flushpoint.dataplane.linux.IpFamily;
import java.net.ConnectException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolFamily;
import java.net.StandardProtocolFamily;
import java.util.HexFormat;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * One path to probe.
 *
 * @param target called for each attempt, because the control probe follows the Service's ready backends
 * @param answeredLocally whether a process on the node answers in the Service's place on purpose, as NodeLocal DNSCache
 *     does
 */
public record ProbePath(
        From from,
        To to,
        ProbeResult.Flow flow,
        IpFamily family,
        Supplier<InetSocketAddress> target,
        BooleanSupplier enabled,
        boolean answeredLocally)
        implements Flow {
    public ProbePath(From from, To to, ProbeResult.Flow flow, IpFamily family, Supplier<InetSocketAddress> target) {
        this(from, to, flow, family, target, () -> true, false);
    }

    /** New connections from the host straight to one address. */
    public static ProbePath direct(InetSocketAddress target) {
        return new ProbePath(
                From.Host, To.Backend, ProbeResult.Flow.NewTCP, IpFamily.of(target.getAddress()), () -> target);
    }

    public ProbePath withFlow(ProbeResult.Flow other) {
        return new ProbePath(from, to, other, family, target, enabled, answeredLocally);
    }

    /** The same path, on which no attempt is made while the condition is false. */
    public ProbePath onlyWhile(BooleanSupplier condition) {
        return new ProbePath(from, to, flow, family, target, condition, answeredLocally);
    }

    /** The same path, on which an answer counts although no rule has translated the address. */
    public ProbePath asAnsweredLocally() {
        return new ProbePath(from, to, flow, family, target, enabled, true);
    }

    /** What UDP probes send: a DNS query for localhost, which a DNS server answers by itself and an echo returns. */
    public static byte[] udpRequest() {
        return HexFormat.of().parseHex("f10001000001000000000000" + "096c6f63616c686f737400" + "00010001");
    }

    /** The family as the API names it. */
    Family apiFamily() {
        return Family.valueOf(family.name());
    }

    /** Anyone who can write an EndpointSlice picks the targets, so exclude loopback and metadata addresses. */
    public static boolean allowed(InetAddress address) {
        return !(address.isLoopbackAddress()
                || address.isLinkLocalAddress()
                || address.isAnyLocalAddress()
                || address.isMulticastAddress()
                || (address instanceof Inet4Address && address.getAddress()[0] == 0));
    }

    /** The address for the next attempt. */
    InetSocketAddress next() throws ConnectException {
        InetSocketAddress address = target.get();
        if (!allowed(address.getAddress())) {
            throw new ConnectException(address + " may not be probed");
        }
        return address;
    }

    ProtocolFamily protocolFamily() {
        return family == IpFamily.IPv4 ? StandardProtocolFamily.INET : StandardProtocolFamily.INET6;
    }

    public boolean counts() {
        return ProbeResult.counts(from, to, flow);
    }

    /** Whether this node's rules pick the path's backend. */
    boolean translatedHere() {
        return !answeredLocally && (to == To.ClusterIP || (to == To.NodePort && from != From.Witness));
    }
}
