package dev.flushpoint.api;

import java.net.Inet4Address;
import java.net.InetAddress;

/** An IP address family. */
public enum Family {
    IPv4,
    IPv6;

    public static Family of(InetAddress address) {
        return address instanceof Inet4Address ? IPv4 : IPv6;
    }
}
