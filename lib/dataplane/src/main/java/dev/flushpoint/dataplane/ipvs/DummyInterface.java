package dev.flushpoint.dataplane.ipvs;

import dev.flushpoint.dataplane.linux.Interfaces;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import dev.flushpoint.dataplane.linux.NetlinkMessage;
import dev.flushpoint.dataplane.linux.NetlinkSocket;
import dev.flushpoint.dataplane.linux.SystemException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Set;

/** The addresses on kube-ipvs0, which make the node accept packets for Services. */
record DummyInterface(IpFamily family) {
    private static final int RTM_NEWADDR = 20;
    private static final int RTM_DELADDR = 21;
    private static final int RTM_GETADDR = 22;
    private static final int IFADDRMSG = 8;
    private static final int IFA_ADDRESS = 1;
    private static final int IFA_LOCAL = 2;

    /** The addresses of this family on the node: those on the dummy interface, and the node's own. */
    record Addresses(Set<InetAddress> bound, Set<InetAddress> own) {}

    Addresses read() {
        int dummy = Interfaces.index(IpvsMode.INTERFACE).orElse(0);
        Addresses found = new Addresses(new LinkedHashSet<>(), new HashSet<>());
        try (NetlinkSocket socket = new NetlinkSocket(NetlinkSocket.ROUTE)) {
            socket.request(new NetlinkMessage(RTM_GETADDR, NetlinkMessage.DUMP, header(0)), reply -> {
                Set<InetAddress> into = reply.getInt(4) == dummy ? found.bound : found.own;
                NetlinkAttributes attributes = new NetlinkAttributes(reply.position(IFADDRMSG));
                into.add(attributes.address(attributes.has(IFA_LOCAL) ? IFA_LOCAL : IFA_ADDRESS));
            });
        }
        return found;
    }

    void add(Collection<InetAddress> addresses) {
        change(addresses, RTM_NEWADDR, NetlinkMessage.ACK | NetlinkMessage.CREATE_ONLY, SystemException.EEXIST);
    }

    void remove(Collection<InetAddress> addresses) {
        change(addresses, RTM_DELADDR, NetlinkMessage.ACK, SystemException.EADDRNOTAVAIL);
    }

    private void change(Collection<InetAddress> addresses, int type, int flags, int harmless) {
        int dummy = Interfaces.index(IpvsMode.INTERFACE)
                .orElseThrow(() -> new SystemException("the interface " + IpvsMode.INTERFACE + " is gone"));
        try (NetlinkSocket socket = new NetlinkSocket(NetlinkSocket.ROUTE)) {
            addresses.forEach(address -> socket.change(
                    new NetlinkMessage(type, flags, header(dummy))
                            .bytes(IFA_LOCAL, address.getAddress())
                            .bytes(IFA_ADDRESS, address.getAddress()),
                    harmless));
        }
    }

    private byte[] header(int device) {
        int prefix = family == IpFamily.IPv4 ? 32 : 128;
        return ByteBuffer.allocate(IFADDRMSG)
                .order(ByteOrder.nativeOrder())
                .put((byte) NetlinkMessage.code(family))
                .put((byte) prefix)
                .putShort((short) 0)
                .putInt(device)
                .array();
    }
}
