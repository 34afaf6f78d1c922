package dev.flushpoint.dataplane.linux;

import java.net.Inet4Address;
import java.net.InetAddress;

/** An IP address family. The journal stores these names, and the API's Family has the same constants. */
public enum IpFamily {
    IPv4,
    IPv6;

    public static IpFamily of(InetAddress address) {
        return address instanceof Inet4Address ? IPv4 : IPv6;
    }
}
