package dev.flushpoint.dataplane.network;

import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * A network interface.
 *
 * @param kind such as veth, bridge or vxlan; empty for hardware
 * @param master the index of the bridge that it is a port of, or 0
 * @param peer a veth's other end, as an index in that end's namespace
 */
public record Link(
        int index,
        String name,
        String kind,
        String mac,
        int mtu,
        int flags,
        int master,
        int peer,
        @Nullable Port port) {
    private static final int HEADER = 16;
    private static final int IFLA_ADDRESS = 1;
    private static final int IFLA_IFNAME = 3;
    private static final int IFLA_MTU = 4;
    private static final int IFLA_LINK = 5;
    private static final int IFLA_MASTER = 10;
    private static final int IFLA_LINKINFO = 18;
    private static final int INFO_KIND = 1;
    private static final int INFO_SLAVE_KIND = 4;
    private static final int INFO_SLAVE_DATA = 5;
    private static final int PORT_STATE = 1;
    private static final int PORT_HAIRPIN = 4;
    private static final int PORT_ISOLATED = 33;
    private static final int FORWARDING = 3;
    private static final int IFF_UP = 0x1;
    private static final int IFF_LOOPBACK = 0x8;
    private static final int IFF_NOARP = 0x80;
    private static final int IFF_LOWER_UP = 0x10000;

    /** A bridge port's settings. */
    public record Port(boolean forwarding, boolean hairpin, boolean isolated) {}

    static Link read(ByteBuffer message) {
        NetlinkAttributes link = new NetlinkAttributes(message.position(HEADER));
        NetlinkAttributes info = link.has(IFLA_LINKINFO) ? link.nested(IFLA_LINKINFO) : null;
        Port port = null;
        if (info != null
                && info.has(INFO_SLAVE_DATA)
                && info.string(INFO_SLAVE_KIND).equals("bridge")) {
            NetlinkAttributes data = info.nested(INFO_SLAVE_DATA);
            boolean isolated = data.has(PORT_ISOLATED) && data.u8(PORT_ISOLATED) != 0;
            port = new Port(data.u8(PORT_STATE) == FORWARDING, data.u8(PORT_HAIRPIN) != 0, isolated);
        }
        return new Link(
                message.getInt(4),
                link.string(IFLA_IFNAME),
                info != null && info.has(INFO_KIND) ? info.string(INFO_KIND) : "",
                mac(link, IFLA_ADDRESS),
                link.u32(IFLA_MTU),
                message.getInt(8),
                link.u32(IFLA_MASTER, 0),
                link.u32(IFLA_LINK, 0),
                port);
    }

    static String mac(NetlinkAttributes attributes, int type) {
        return attributes.has(type) ? HexFormat.ofDelimiter(":").formatHex(attributes.bytes(type)) : "";
    }

    public boolean up() {
        return (flags & IFF_UP) != 0;
    }

    public boolean carrier() {
        return (flags & IFF_LOWER_UP) != 0;
    }

    public boolean loopback() {
        return (flags & IFF_LOOPBACK) != 0;
    }

    /** Whether ARP and neighbour discovery are off on an Ethernet interface. Cilium turns them off on its own. */
    public boolean arpOff() {
        return (flags & IFF_NOARP) != 0 && kind.matches("|bridge|veth|bond|vlan") && !name.startsWith("cilium_");
    }

    public boolean bridge() {
        return kind.equals("bridge");
    }

    /** Whether packets leave it wrapped in other packets. */
    public boolean tunnel() {
        return kind.matches("vxlan|geneve|ipip|ip6tnl|gre|gretap|wireguard|tun");
    }

    /** Whether it is a tunnel whose outer packets a trace can follow. */
    public boolean udpTunnel() {
        return kind.matches("vxlan|geneve");
    }
}
