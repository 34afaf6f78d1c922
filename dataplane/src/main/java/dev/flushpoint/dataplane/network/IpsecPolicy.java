package dev.flushpoint.dataplane.network;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import dev.flushpoint.dataplane.linux.NetlinkMessage;
import dev.flushpoint.dataplane.linux.NetlinkSocket;
import dev.flushpoint.dataplane.linux.SystemException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** An {@code ip xfrm policy} that blocks packets, or requires IPsec for them. */
public record IpsecPolicy(Prefix source, Prefix destination, String direction, boolean blocks, int index) {
    private static final int XFRM_MSG_GETPOLICY = 21;
    private static final int XFRMA_TMPL = 5;
    private static final List<String> DIRECTIONS = List.of("in", "out", "fwd");
    // Offsets in struct xfrm_userpolicy_info.
    private static final int SOURCE = 16;
    private static final int FAMILY = 40;
    private static final int DESTINATION_LENGTH = 42;
    private static final int SOURCE_LENGTH = 43;
    private static final int INDEX = 156;
    private static final int DIRECTION = 160;
    private static final int ACTION = 161;
    private static final int SIZE = 168;

    /** The policies of the calling thread's network namespace. */
    static List<IpsecPolicy> all(IpFamily family) {
        List<IpsecPolicy> found = new ArrayList<>();
        try (NetlinkSocket socket = new NetlinkSocket(NetlinkSocket.XFRM)) {
            socket.request(new NetlinkMessage(XFRM_MSG_GETPOLICY, NetlinkMessage.DUMP), policy -> {
                boolean blocks = policy.get(ACTION) != 0;
                if (policy.getShort(FAMILY) == NetlinkMessage.code(family)
                        && policy.get(DIRECTION) < DIRECTIONS.size()
                        && (blocks || new NetlinkAttributes(policy.position(SIZE)).has(XFRMA_TMPL))) {
                    found.add(new IpsecPolicy(
                            prefix(policy, SOURCE, SOURCE_LENGTH, family),
                            prefix(policy, 0, DESTINATION_LENGTH, family),
                            DIRECTIONS.get(policy.get(DIRECTION)),
                            blocks,
                            policy.getInt(INDEX)));
                }
            });
        } catch (SystemException noIpsec) {
            return List.of();
        }
        return found;
    }

    private static Prefix prefix(ByteBuffer policy, int addressAt, int lengthAt, IpFamily family) {
        byte[] address = new byte[family == IpFamily.IPv4 ? 4 : 16];
        policy.get(addressAt, address);
        return new Prefix(NetlinkAttributes.address(address), Byte.toUnsignedInt(policy.get(lengthAt)));
    }
}
