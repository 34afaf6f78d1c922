package dev.flushpoint.dataplane.network;

import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import dev.flushpoint.dataplane.linux.NetlinkMessage;
import dev.flushpoint.dataplane.linux.NetlinkSocket;
import dev.flushpoint.dataplane.linux.SystemException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * An {@code ip xfrm policy} that blocks packets, or requires IPsec for them.
 *
 * @param protocol the IP protocol that it is limited to, or 0
 * @param ports the source and destination ports that it is limited to
 */
public record IpsecPolicy(
        Prefix source,
        Prefix destination,
        int protocol,
        Set<Integer> ports,
        int mark,
        int mask,
        String direction,
        boolean blocks) {
    private static final int XFRM_MSG_GETPOLICY = 21;
    private static final int XFRMA_TMPL = 5;
    private static final int XFRMA_MARK = 21;
    private static final int XFRMA_IF_ID = 31;
    private static final List<String> DIRECTIONS = List.of("in", "out", "fwd");
    // Offsets in struct xfrm_userpolicy_info.
    private static final int SOURCE = 16;
    private static final int DESTINATION_PORT = 32;
    private static final int SOURCE_PORT = 36;
    private static final int FAMILY = 40;
    private static final int DESTINATION_LENGTH = 42;
    private static final int SOURCE_LENGTH = 43;
    private static final int PROTOCOL = 44;
    private static final int DIRECTION = 160;
    private static final int ACTION = 161;
    private static final int SIZE = 168;

    /** The policies of the calling thread's network namespace. */
    static List<IpsecPolicy> all(IpFamily family) {
        List<IpsecPolicy> found = new ArrayList<>();
        try (NetlinkSocket socket = new NetlinkSocket(NetlinkSocket.XFRM)) {
            socket.request(new NetlinkMessage(XFRM_MSG_GETPOLICY, NetlinkMessage.DUMP), policy -> {
                boolean blocks = policy.get(ACTION) != 0;
                NetlinkAttributes more = new NetlinkAttributes(policy.position(SIZE));
                // A policy with an interface id holds only for packets that are routed into that xfrm interface.
                if (policy.getShort(FAMILY) == NetlinkMessage.code(family)
                        && policy.get(DIRECTION) < DIRECTIONS.size()
                        && !more.has(XFRMA_IF_ID)
                        && (blocks || more.has(XFRMA_TMPL))) {
                    ByteBuffer mark = ByteBuffer.wrap(more.has(XFRMA_MARK) ? more.bytes(XFRMA_MARK) : new byte[8])
                            .order(ByteOrder.nativeOrder());
                    found.add(new IpsecPolicy(
                            prefix(policy, SOURCE, SOURCE_LENGTH, family),
                            prefix(policy, 0, DESTINATION_LENGTH, family),
                            Byte.toUnsignedInt(policy.get(PROTOCOL)),
                            Stream.of(SOURCE_PORT, DESTINATION_PORT)
                                    .map(at -> Short.toUnsignedInt(policy.duplicate()
                                            .order(ByteOrder.BIG_ENDIAN)
                                            .getShort(at)))
                                    .filter(port -> port != 0)
                                    .collect(Collectors.toSet()),
                            mark.getInt(0),
                            mark.getInt(4),
                            DIRECTIONS.get(policy.get(DIRECTION)),
                            blocks));
                }
            });
        } catch (SystemException noIpsec) {
            return List.of();
        }
        return found;
    }

    /** Whether it holds for a packet. A source that is the wildcard address stands for any. */
    public boolean selects(Tuple flow, int packetMark) {
        InetAddress from = flow.source().getAddress();
        return (from.isAnyLocalAddress() || source.contains(from))
                && destination.contains(flow.destination().getAddress())
                && (protocol == 0 || protocol == flow.protocol())
                && List.of(flow.source().getPort(), flow.destination().getPort())
                        .containsAll(ports)
                && (packetMark & mask) == mark;
    }

    private static Prefix prefix(ByteBuffer policy, int addressAt, int lengthAt, IpFamily family) {
        byte[] address = new byte[family == IpFamily.IPv4 ? 4 : 16];
        policy.get(addressAt, address);
        return new Prefix(NetlinkAttributes.address(address), Byte.toUnsignedInt(policy.get(lengthAt)));
    }
}
