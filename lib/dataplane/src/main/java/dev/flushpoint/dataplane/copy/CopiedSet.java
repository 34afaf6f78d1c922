package dev.flushpoint.dataplane.copy;

import com.google.common.collect.ImmutableSet;
import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * A set or a map, without its name.
 *
 * @param chains those that its elements lead to. They are sorted, since the kernel lists equal sets in different
 *     orders.
 */
public record CopiedSet(Encoded declaration, Set<Encoded> elements, List<String> chains) {
    /** Flags, key and data types and lengths, policy, description, timeout, interval, user data and object type. */
    private static final Set<Integer> DECLARED = Set.of(3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 15);

    /** Key, data, flags, timeout, user data and the key's end. The others change by themselves. */
    private static final Set<Integer> OF_AN_ELEMENT = Set.of(1, 2, 3, 4, 6, 10);

    private static final int FLAGS = 3;
    private static final int FILLED_BY_PACKETS = 0x20;
    private static final int DATA = 2;

    static CopiedSet of(NetlinkAttributes set, List<NetlinkAttributes> elements) {
        return of(
                new Encoded(set.only(DECLARED::contains)),
                elements.stream().map(element -> new Encoded(element.only(OF_AN_ELEMENT::contains))));
    }

    private static CopiedSet of(Encoded declaration, Stream<Encoded> elements) {
        Set<Encoded> all = elements.collect(ImmutableSet.toImmutableSet());
        return new CopiedSet(
                declaration,
                all,
                dataIn(all).flatMap(data -> data.chain().stream()).sorted().toList());
    }

    /** Such a set holds the clients of session affinity, which are not copied. */
    static boolean filledByPackets(NetlinkAttributes set) {
        return set.has(FLAGS) && (set.be32(FLAGS) & FILLED_BY_PACKETS) != 0;
    }

    Stream<NftData> data() {
        return dataIn(elements);
    }

    private static Stream<NftData> dataIn(Set<Encoded> elements) {
        return elements.stream()
                .map(Encoded::attributes)
                .filter(element -> element.has(DATA))
                .map(element -> NftData.in(element, DATA));
    }

    CopiedSet withData(UnaryOperator<NftData> change) {
        return of(declaration, elements.stream().map(element -> {
            NetlinkAttributes parts = element.attributes();
            return parts.has(DATA) ? new Encoded(NftData.changedIn(parts, DATA, change)) : element;
        }));
    }
}
