package dev.flushpoint.dataplane.network;

import com.google.common.net.InetAddresses;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import java.math.BigInteger;
import java.net.InetAddress;

/** A range of addresses, such as 10.0.0.0/8. */
public record Prefix(InetAddress address, int length) {
    /** The kernel leaves out the address of a range that holds every address. */
    static Prefix read(NetlinkAttributes attributes, int type, int length, IpFamily family) {
        InetAddress any = InetAddress.ofLiteral(family == IpFamily.IPv4 ? "0.0.0.0" : "::");
        return new Prefix(attributes.has(type) ? attributes.address(type) : any, length);
    }

    /** The range of this length that holds the address. */
    public static Prefix around(InetAddress address, int length) {
        int ignored = address.getAddress().length * 8 - length;
        BigInteger first =
                InetAddresses.toBigInteger(address).shiftRight(ignored).shiftLeft(ignored);
        return new Prefix(
                IpFamily.of(address) == IpFamily.IPv4
                        ? InetAddresses.fromIPv4BigInteger(first)
                        : InetAddresses.fromIPv6BigInteger(first),
                length);
    }

    public static Prefix host(InetAddress address) {
        return new Prefix(address, address.getAddress().length * 8);
    }

    public boolean isHost() {
        return equals(host(address));
    }

    public boolean contains(InetAddress other) {
        int ignored = address.getAddress().length * 8 - length;
        return IpFamily.of(other) == IpFamily.of(address)
                && InetAddresses.toBigInteger(address)
                        .shiftRight(ignored)
                        .equals(InetAddresses.toBigInteger(other).shiftRight(ignored));
    }

    @Override
    public String toString() {
        return InetAddresses.toAddrString(address) + "/" + length;
    }
}
