package dev.flushpoint.dataplane.rules;

import com.google.common.base.CharMatcher;
import com.google.common.base.Preconditions;
import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableRangeSet;
import com.google.common.collect.Range;
import com.google.common.net.InetAddresses;
import dev.flushpoint.dataplane.linux.IpFamily;
import java.math.BigInteger;
import java.net.InetAddress;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/** A set of addresses of one family. Ranges that touch are merged, as nft merges them, so that two sets compare. */
public record AddressRanges(IpFamily family, ImmutableRangeSet<BigInteger> ranges) {
    private static final Splitter PARTS = Splitter.on(CharMatcher.anyOf("/-"));
    private static final AddressRanges ALL_IPV4 = parse(IpFamily.IPv4, List.of("0.0.0.0/0"));
    private static final AddressRanges ALL_IPV6 = parse(IpFamily.IPv6, List.of("::/0"));
    /**
     * Leaves out the other family's ranges, as kube-proxy does.
     *
     * @param texts each an address, a CIDR, or two addresses with a hyphen between them
     * @throws IllegalArgumentException if one is none of these
     */
    public static AddressRanges parse(IpFamily family, Collection<String> texts) {
        List<Range<BigInteger>> ranges = texts.stream()
                .flatMap(text -> range(family, text.strip()).stream())
                .toList();
        return new AddressRanges(
                family,
                ranges.size() == 1 ? ImmutableRangeSet.of(ranges.getFirst()) : ImmutableRangeSet.unionOf(ranges));
    }

    public static AddressRanges everyone(IpFamily family) {
        return family == IpFamily.IPv4 ? ALL_IPV4 : ALL_IPV6;
    }

    public static AddressRanges nobody(IpFamily family) {
        return new AddressRanges(family, ImmutableRangeSet.of());
    }

    /** An IPv4 range may be written in IPv6's form, as ::ffff:192.0.2.0/120. With a prefix under 96 it is IPv6's. */
    private static Optional<Range<BigInteger>> range(IpFamily family, String text) {
        List<String> parts = PARTS.splitToList(text);
        InetAddress address = InetAddress.ofLiteral(parts.getFirst());
        boolean shortPrefix = text.contains(":") && text.contains("/") && Integer.parseInt(parts.getLast()) < 96;
        if ((shortPrefix ? IpFamily.IPv6 : IpFamily.of(address)) != family) {
            return Optional.empty();
        }
        BigInteger first = InetAddresses.toBigInteger(address);
        if (!text.contains("/")) {
            BigInteger last = InetAddresses.toBigInteger(InetAddress.ofLiteral(parts.getLast()));
            return Optional.of(Range.closedOpen(first, last.add(BigInteger.ONE)));
        }
        int hostBits = (text.contains(":") ? 128 : 32) - Integer.parseInt(parts.getLast());
        Preconditions.checkArgument(hostBits >= 0 && hostBits <= 128, "'%s' is not a range", text);
        BigInteger start = first.shiftRight(hostBits).shiftLeft(hostBits);
        return Optional.of(Range.closedOpen(start, start.add(BigInteger.ONE.shiftLeft(hostBits))));
    }

    public boolean contains(InetAddress address) {
        return IpFamily.of(address) == family && ranges.contains(InetAddresses.toBigInteger(address));
    }

    public boolean isEmpty() {
        return ranges.isEmpty();
    }

    public AddressRanges with(AddressRanges other) {
        return isEmpty() || equals(other) ? other : new AddressRanges(family, ranges.union(other.ranges));
    }

    public AddressRanges without(AddressRanges other) {
        return new AddressRanges(family, ranges.difference(other.ranges));
    }

    /** The lowest address. */
    Optional<String> first() {
        return ranges.asRanges().stream()
                .findFirst()
                .map(Range::lowerEndpoint)
                .map(family == IpFamily.IPv4 ? InetAddresses::fromIPv4BigInteger : InetAddresses::fromIPv6BigInteger)
                .map(InetAddresses::toAddrString);
    }
}
