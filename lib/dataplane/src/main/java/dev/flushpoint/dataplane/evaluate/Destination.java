package dev.flushpoint.dataplane.evaluate;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Frontend;
import java.net.InetAddress;

/**
 * Where a packet is addressed to.
 *
 * @param local whether the address is one of the node's own
 */
public record Destination(Frontend.Protocol protocol, InetAddress address, int port, boolean local) {
    /** A destination that is no Service's. */
    public static Destination arbitrary(IpFamily family) {
        return new Destination(
                Frontend.Protocol.TCP,
                InetAddress.ofLiteral(family == IpFamily.IPv4 ? "192.0.2.0" : "2001:db8::"),
                1,
                false);
    }

    public Frontend asAddress() {
        return new Frontend(IpFamily.of(address), protocol, address, port);
    }

    public Frontend asNodePort() {
        return new Frontend(IpFamily.of(address), protocol, null, port);
    }
}
