package dev.flushpoint.dataplane.ipvs;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import dev.flushpoint.dataplane.linux.NetlinkMessage;
import dev.flushpoint.dataplane.linux.NetlinkSocket;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.rules.Frontend;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/** The kernel's IPVS table, through generic netlink. kube-proxy's image has no ipvsadm. */
final class IpvsSocket implements AutoCloseable {
    private static final int GENL_HEADER = 4;
    private static final int GENL_ID_CTRL = 0x10;
    private static final int CTRL_CMD_GETFAMILY = 3;
    private static final int CTRL_ATTR_FAMILY_ID = 1;
    private static final int CTRL_ATTR_FAMILY_NAME = 2;

    private static final int NEW_SERVICE = 1;
    private static final int DEL_SERVICE = 3;
    private static final int GET_SERVICE = 4;
    private static final int NEW_DEST = 5;
    private static final int GET_DEST = 8;
    private static final int SERVICE = 1;
    private static final int DEST = 2;

    private static final int SVC_AF = 1;
    private static final int SVC_PROTOCOL = 2;
    private static final int SVC_ADDR = 3;
    private static final int SVC_PORT = 4;
    private static final int SVC_FWMARK = 5;
    private static final int SVC_SCHED_NAME = 6;
    private static final int SVC_FLAGS = 7;
    private static final int SVC_TIMEOUT = 8;
    private static final int SVC_NETMASK = 9;

    private static final int DEST_ADDR = 1;
    private static final int DEST_PORT = 2;
    private static final int DEST_FWD_METHOD = 3;
    private static final int DEST_WEIGHT = 4;
    private static final int DEST_U_THRESH = 5;
    private static final int DEST_L_THRESH = 6;
    private static final int DEST_ADDR_FAMILY = 11;

    private static final int ADDRESS_UNION = 16;

    private final NetlinkSocket socket = new NetlinkSocket(NetlinkSocket.GENERIC);
    private final IpFamily family;
    private int type;

    IpvsSocket(IpFamily family) {
        this.family = family;
        try {
            NetlinkMessage question = new NetlinkMessage(GENL_ID_CTRL, NetlinkMessage.ACK, header(CTRL_CMD_GETFAMILY))
                    .string(CTRL_ATTR_FAMILY_NAME, "IPVS");
            socket.request(question, reply -> type = attributes(reply).u16(CTRL_ATTR_FAMILY_ID));
        } catch (SystemException e) {
            socket.close();
            throw e;
        }
    }

    /** This family's servers, without real servers. Firewall-mark servers are never kube-proxy's, and are skipped. */
    List<VirtualServer> list() {
        List<VirtualServer> servers = new ArrayList<>();
        socket.request(message(GET_SERVICE, NetlinkMessage.DUMP), reply -> {
            NetlinkAttributes service = attributes(reply).nested(SERVICE);
            if (service.u16(SVC_AF) == NetlinkMessage.code(family) && !service.has(SVC_FWMARK)) {
                Frontend.Protocol.of(Integer.toString(service.u16(SVC_PROTOCOL)))
                        .ifPresent(protocol -> servers.add(server(protocol, service)));
            }
        });
        return servers;
    }

    private VirtualServer server(Frontend.Protocol protocol, NetlinkAttributes service) {
        Frontend key = new Frontend(family, protocol, address(service, SVC_ADDR), service.be16(SVC_PORT));
        String scheduler = service.string(SVC_SCHED_NAME);
        return new VirtualServer(
                key, scheduler, service.u32(SVC_FLAGS), service.u32(SVC_TIMEOUT), service.u32(SVC_NETMASK), List.of());
    }

    VirtualServer withReals(VirtualServer server) {
        List<VirtualServer.RealServer> reals = new ArrayList<>();
        socket.request(about(server, GET_DEST, NetlinkMessage.DUMP), reply -> {
            NetlinkAttributes real = attributes(reply).nested(DEST);
            reals.add(new VirtualServer.RealServer(
                    address(real, DEST_ADDR),
                    real.be16(DEST_PORT),
                    real.u32(DEST_FWD_METHOD),
                    real.u32(DEST_WEIGHT),
                    real.u32(DEST_U_THRESH),
                    real.u32(DEST_L_THRESH)));
        });
        return new VirtualServer(
                server.key(), server.scheduler(), server.flags(), server.timeout(), server.netmask(), reals);
    }

    /** Adds a server and its real servers. Any that kube-proxy has created meanwhile stay unchanged. */
    void add(VirtualServer server) {
        Consumer<NetlinkMessage> settings = service -> name(service, server)
                .string(SVC_SCHED_NAME, server.scheduler())
                .u32(SVC_FLAGS, server.flags(), ~0)
                .u32(SVC_TIMEOUT, server.timeout())
                .u32(SVC_NETMASK, server.netmask());
        socket.change(message(NEW_SERVICE, NetlinkMessage.ACK).nest(SERVICE, settings), SystemException.EEXIST);
        // The kernel lists the newest real server first, so adding in reverse keeps the order.
        for (VirtualServer.RealServer real : server.reals().reversed()) {
            Consumer<NetlinkMessage> destination =
                    dest -> dest.bytes(DEST_ADDR, Arrays.copyOf(real.address().getAddress(), ADDRESS_UNION))
                            .be16(DEST_PORT, real.port())
                            .u32(DEST_FWD_METHOD, real.method())
                            .u32(DEST_WEIGHT, real.weight())
                            .u32(DEST_U_THRESH, real.upperThreshold())
                            .u32(DEST_L_THRESH, real.lowerThreshold())
                            .u16(DEST_ADDR_FAMILY, NetlinkMessage.code(family));
            socket.change(about(server, NEW_DEST, NetlinkMessage.ACK).nest(DEST, destination), SystemException.EEXIST);
        }
    }

    void delete(VirtualServer server) {
        socket.change(about(server, DEL_SERVICE, NetlinkMessage.ACK), SystemException.ESRCH);
    }

    private NetlinkMessage about(VirtualServer server, int command, int flags) {
        return message(command, flags).nest(SERVICE, service -> name(service, server));
    }

    private NetlinkMessage name(NetlinkMessage service, VirtualServer server) {
        return service.u16(SVC_AF, NetlinkMessage.code(family))
                .u16(SVC_PROTOCOL, server.key().protocol().number())
                .bytes(SVC_ADDR, Arrays.copyOf(server.address().getAddress(), ADDRESS_UNION))
                .be16(SVC_PORT, server.key().port());
    }

    private InetAddress address(NetlinkAttributes attributes, int attribute) {
        byte[] union = attributes.bytes(attribute);
        return NetlinkAttributes.address(
                family == IpFamily.IPv4 && union.length == ADDRESS_UNION ? Arrays.copyOf(union, 4) : union);
    }

    private NetlinkMessage message(int command, int flags) {
        return new NetlinkMessage(type, flags, header(command));
    }

    private static byte[] header(int command) {
        return new byte[] {(byte) command, 1, 0, 0};
    }

    private static NetlinkAttributes attributes(ByteBuffer reply) {
        return new NetlinkAttributes(reply.position(GENL_HEADER));
    }

    @Override
    public void close() {
        socket.close();
    }
}
