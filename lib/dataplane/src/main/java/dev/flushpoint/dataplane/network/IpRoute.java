package dev.flushpoint.dataplane.network;

import com.google.common.net.InetAddresses;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * An entry of a routing table.
 *
 * @param type as {@code ip route} names it, such as unicast, local or blackhole
 * @param device the index of the interface that it leads out of, or 0
 * @param protocol the number by which its writer is known, as in /etc/iproute2/rt_protos
 */
public record IpRoute(
        String type, Prefix destination, @Nullable InetAddress gateway, int device, int table, int protocol) {
    public static final int MAIN_TABLE = 254;

    private static final int PROTO_BOOT = 3;
    private static final int PROTO_STATIC = 4;
    private static final int PROTO_RA = 9;
    static final int HEADER = 12;
    static final int RTA_DST = 1;
    static final List<String> TYPES = List.of(
            "unspec", "unicast", "local", "broadcast", "anycast", "multicast", "blackhole", "unreachable", "prohibit");

    private static final int RTA_OIF = 4;
    private static final int RTA_GATEWAY = 5;
    private static final int RTA_TABLE = 15;

    static IpRoute read(ByteBuffer message, IpFamily family) {
        NetlinkAttributes route = new NetlinkAttributes(message.position(HEADER));
        return new IpRoute(
                type(message),
                Prefix.read(route, RTA_DST, Byte.toUnsignedInt(message.get(1)), family),
                route.has(RTA_GATEWAY) ? route.address(RTA_GATEWAY) : null,
                route.u32(RTA_OIF, 0),
                route.u32(RTA_TABLE, MAIN_TABLE),
                Byte.toUnsignedInt(message.get(5)));
    }

    /** A route's type and a routing rule's action are at the same place, and share the numbers that discard. */
    static String type(ByteBuffer message) {
        int type = Byte.toUnsignedInt(message.get(7));
        return type < TYPES.size() ? TYPES.get(type) : "throw";
    }

    static boolean discards(String type) {
        return TYPES.indexOf(type) >= TYPES.indexOf("blackhole");
    }

    public boolean discards() {
        return discards(type);
    }

    /** A route as {@code ip route add} would make it. */
    public static IpRoute unicast(Prefix destination, @Nullable InetAddress gateway, int device, int table) {
        return new IpRoute("unicast", destination, gateway, device, table, PROTO_BOOT);
    }

    /** False for the kernel's connected routes, and for those of a routing daemon, DHCP or a router. */
    public boolean addedByHand() {
        return protocol == PROTO_BOOT || protocol == PROTO_STATIC;
    }

    public boolean advertised() {
        return protocol == PROTO_RA;
    }

    String text(IntFunction<String> deviceName) {
        return (type.equals("unicast") ? "" : type + " ")
                + (destination.length() == 0 ? "default" : destination)
                + (gateway == null ? "" : " via " + InetAddresses.toAddrString(gateway))
                + (device == 0 || discards() ? "" : " dev " + deviceName.apply(device))
                + (table == MAIN_TABLE ? "" : " table " + Integer.toUnsignedString(table));
    }
}
