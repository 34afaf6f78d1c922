package dev.flushpoint.dataplane.network;

import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import java.net.InetAddress;
import java.nio.ByteBuffer;

/** An ARP or NDP entry, or a tunnel's forwarding entry. */
public record Neighbour(int device, InetAddress address, String mac, int state) {
    static final int HEADER = 12;

    private static final int NDA_DST = 1;
    private static final int NDA_LLADDR = 2;

    private static final int INCOMPLETE_OR_FAILED = 0x21;
    private static final int PERMANENT = 0x80;

    static Neighbour read(ByteBuffer message) {
        NetlinkAttributes entry = new NetlinkAttributes(message.position(HEADER));
        return new Neighbour(
                message.getInt(4), entry.address(NDA_DST), Link.mac(entry, NDA_LLADDR), message.getShort(8));
    }

    static boolean hasAddress(ByteBuffer message) {
        return new NetlinkAttributes(message.position(HEADER)).has(NDA_DST);
    }

    public boolean unanswered() {
        return (state & INCOMPLETE_OR_FAILED) != 0;
    }

    public boolean permanent() {
        return (state & PERMANENT) != 0;
    }
}
