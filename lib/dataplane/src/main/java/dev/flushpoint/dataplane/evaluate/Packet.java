package dev.flushpoint.dataplane.evaluate;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.AddressRanges;
import dev.flushpoint.dataplane.rules.Client;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * The first packet of a connection, as far as kube-proxy's rules look at it.
 *
 * @param sources the addresses that it may be from. Only a rule for loadBalancerSourceRanges narrows them.
 * @param foundIn the affinity list that the client is in, or null for a new client
 * @param addedTo the affinity list that a rule has put the client in
 */
public record Packet(
        Client client,
        Destination to,
        boolean translated,
        long mark,
        AddressRanges sources,
        @Nullable String foundIn,
        @Nullable String addedTo) {
    static Packet of(Client client, Destination to) {
        return new Packet(client, to, false, 0, AddressRanges.everyone(IpFamily.of(to.address())), null, null);
    }

    public Packet withMark(long value) {
        return new Packet(client, to, translated, value, sources, foundIn, addedTo);
    }

    public Packet withAddedTo(String list) {
        return new Packet(client, to, translated, mark, sources, foundIn, list);
    }

    Packet withFoundIn(String list) {
        return new Packet(client, to, translated, mark, sources, list, addedTo);
    }

    Packet withSources(AddressRanges ranges) {
        return new Packet(client, to, translated, mark, ranges, foundIn, addedTo);
    }

    Packet translatedTo(InetSocketAddress backend) {
        Destination next = new Destination(to.protocol(), backend.getAddress(), backend.getPort(), false);
        return new Packet(client, next, true, mark, sources, foundIn, addedTo);
    }

    InetSocketAddress target() {
        return new InetSocketAddress(to.address(), to.port());
    }
}
