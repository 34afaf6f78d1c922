package dev.flushpoint.dataplane.network;

import com.google.common.base.Splitter;
import com.google.common.base.Suppliers;
import com.google.common.collect.Lists;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import dev.flushpoint.dataplane.linux.NetlinkMessage;
import dev.flushpoint.dataplane.linux.NetlinkSocket;
import dev.flushpoint.dataplane.linux.NetworkNamespace;
import dev.flushpoint.dataplane.linux.SystemException;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Reads one network namespace's configuration. Each call asks the kernel again, except for the links. */
public final class NetworkStack implements AutoCloseable {
    private static final int RTM_GETLINK = 18;
    private static final int RTM_GETADDR = 22;
    private static final int RTM_GETROUTE = 26;
    private static final int RTM_GETNEIGH = 30;
    private static final int RTM_GETRULE = 34;
    private static final int RTM_GETQDISC = 38;
    private static final byte AF_BRIDGE = 7;
    private static final int ADDRESS_HEADER = 8;
    private static final int IFA_ADDRESS = 1;
    private static final int RTA_SRC = 2;
    private static final int RTA_IIF = 3;
    private static final int RTA_MARK = 16;
    private static final int RTA_IP_PROTO = 27;
    private static final int RTA_SPORT = 28;
    private static final int RTA_DPORT = 29;
    private static final int LOOKUP_TABLE = 0x1000;
    private static final int FIB_MATCH = 0x2000;

    private final NetworkNamespace namespace;
    private final NetlinkSocket socket;
    private final Supplier<List<Link>> links;

    public NetworkStack(NetworkNamespace namespace) {
        this.namespace = namespace;
        socket = namespace.call(() -> new NetlinkSocket(NetlinkSocket.ROUTE));
        links = Suppliers.memoize(() -> dump(RTM_GETLINK, new byte[16], Link::read));
    }

    public List<Link> links() {
        return links.get();
    }

    public Optional<Link> link(int index) {
        return links().stream().filter(link -> link.index() == index).findFirst();
    }

    public String linkName(int index) {
        return link(index).map(Link::name).orElse("interface " + index);
    }

    /** The subnets of one interface's addresses. */
    public List<Prefix> subnets(IpFamily family, int device) {
        byte[] header = header(family, ADDRESS_HEADER).array();
        return dump(RTM_GETADDR, header, reply -> reply.getInt(4) == device, reply -> {
            InetAddress address = new NetlinkAttributes(reply.position(ADDRESS_HEADER)).address(IFA_ADDRESS);
            return Prefix.around(address, Byte.toUnsignedInt(reply.get(1)));
        });
    }

    public List<Qdisc> qdiscs() {
        return dump(RTM_GETQDISC, new byte[Qdisc.HEADER], Qdisc::read);
    }

    public List<Neighbour> neighbours(IpFamily family) {
        return dump(RTM_GETNEIGH, header(family, Neighbour.HEADER).array(), Neighbour::read);
    }

    public Optional<Neighbour> neighbour(int device, InetAddress address) {
        return neighbours(IpFamily.of(address)).stream()
                .filter(entry -> entry.device() == device && entry.address().equals(address))
                .findFirst();
    }

    /** A tunnel's forwarding entries: for a MAC address, the host that has it. */
    public List<Neighbour> forwardingEntries(int device) {
        byte[] header = ByteBuffer.allocate(Neighbour.HEADER).put(AF_BRIDGE).array();
        Predicate<ByteBuffer> wanted = entry -> entry.getInt(4) == device && Neighbour.hasAddress(entry);
        return dump(RTM_GETNEIGH, header, wanted, Neighbour::read);
    }

    public List<IpRoute> routes(IpFamily family) {
        return dump(RTM_GETROUTE, header(family, IpRoute.HEADER).array(), route -> IpRoute.read(route, family));
    }

    /** The route as {@code ip route} takes it. */
    public String text(IpRoute route) {
        return route.text(this::linkName);
    }

    public List<RoutingRule> rules(IpFamily family) {
        return dump(RTM_GETRULE, header(family, IpRoute.HEADER).array(), rule -> RoutingRule.read(rule, family));
    }

    public List<IpsecPolicy> ipsecPolicies(IpFamily family) {
        return namespace.call(() -> IpsecPolicy.all(family));
    }

    /** The route for a packet that this namespace sends. Empty if the kernel would discard the packet. */
    public Optional<IpRoute> routeTo(InetAddress destination) {
        return lookUp(destination, _ -> {});
    }

    /**
     * The route for a flow's packet, after every routing rule and check of the source. Empty if it would be discarded.
     *
     * @param arrivedOn an interface's index, or 0 for a packet that this namespace sends
     */
    public Optional<IpRoute> route(Tuple flow, int arrivedOn, int mark) {
        return lookUp(flow.destination().getAddress(), request -> {
            request.bytes(RTA_SRC, flow.source().getAddress().getAddress()).u32(RTA_MARK, mark);
            request.bytes(RTA_IP_PROTO, (byte) flow.protocol());
            request.be16(RTA_SPORT, flow.source().getPort())
                    .be16(RTA_DPORT, flow.destination().getPort());
            if (arrivedOn != 0) {
                request.u32(RTA_IIF, arrivedOn);
            }
        });
    }

    private Optional<IpRoute> lookUp(InetAddress destination, Consumer<NetlinkMessage> details) {
        IpFamily family = IpFamily.of(destination);
        byte[] header = header(family, IpRoute.HEADER)
                .putInt(8, LOOKUP_TABLE | FIB_MATCH)
                .array();
        NetlinkMessage request = new NetlinkMessage(RTM_GETROUTE, NetlinkMessage.ACK, header);
        details.accept(request.bytes(IpRoute.RTA_DST, destination.getAddress()));
        List<IpRoute> found = new ArrayList<>();
        try {
            socket.request(request, route -> found.add(IpRoute.read(route, family)));
        } catch (SystemException discarded) {
            return Optional.empty();
        }
        return found.stream().filter(route -> !route.discards()).findFirst();
    }

    /** Whether the address is one of this namespace's own. */
    public boolean owns(InetAddress address) {
        return routeTo(address).filter(route -> route.type().equals("local")).isPresent();
    }

    /**
     * Empty if the kernel has no such setting.
     *
     * @param path such as {@code net/ipv4/ip_forward}
     */
    public Optional<String> sysctl(String path) {
        return lines(Path.of("/proc/sys", path)).stream().findFirst();
    }

    /** The IP, TCP and UDP counters, by the names that {@code nstat} gives them. */
    public Map<String, Long> counters() {
        Map<String, Long> counters = new TreeMap<>();
        Splitter words = Splitter.onPattern("\\s+").omitEmptyStrings();
        for (String file : List.of("snmp", "netstat")) {
            // Each line of names is followed by a line of values, and both begin with the protocol.
            for (List<String> pair : Lists.partition(lines(Path.of("/proc/thread-self/net", file)), 2)) {
                List<String> names = words.splitToList(pair.getFirst());
                List<String> values = words.splitToList(pair.getLast());
                for (int i = 1; i < names.size(); i++) {
                    counters.put(names.getFirst().replace(":", "") + names.get(i), Long.parseLong(values.get(i)));
                }
            }
        }
        for (String line : lines(Path.of("/proc/thread-self/net/snmp6"))) {
            List<String> parts = words.splitToList(line);
            counters.put(parts.getFirst(), Long.parseLong(parts.getLast()));
        }
        return counters;
    }

    /** The packets that all interfaces have dropped, in either direction. */
    public long interfaceDrops() {
        return lines(Path.of("/proc/thread-self/net/dev")).stream()
                .skip(2)
                .map(line -> Splitter.onPattern("[\\s:]+").omitEmptyStrings().splitToList(line))
                .mapToLong(words -> Long.parseLong(words.get(4)) + Long.parseLong(words.get(12)))
                .sum();
    }

    /** How often the neighbour tables had no room. Only the machine's first network namespace shows that. */
    public long neighbourTableFulls() {
        return Stream.of("arp_cache", "ndisc_cache")
                .flatMap(file -> lines(Path.of("/proc/thread-self/net/stat", file)).stream()
                        .skip(1))
                .mapToLong(line -> Long.parseLong(
                        line.substring(line.stripTrailing().lastIndexOf(' ') + 1)
                                .strip(),
                        16))
                .sum();
    }

    private List<String> lines(Path file) {
        return namespace.call(() -> {
            try {
                return Files.readAllLines(file);
            } catch (NoSuchFileException absent) {
                return List.of();
            } catch (IOException e) {
                throw new SystemException("read " + file, e);
            }
        });
    }

    private static ByteBuffer header(IpFamily family, int size) {
        return ByteBuffer.allocate(size).order(ByteOrder.nativeOrder()).put((byte) NetlinkMessage.code(family));
    }

    private <T> List<T> dump(int type, byte[] header, Function<ByteBuffer, T> read) {
        return dump(type, header, _ -> true, read);
    }

    private <T> List<T> dump(int type, byte[] header, Predicate<ByteBuffer> wanted, Function<ByteBuffer, T> read) {
        List<T> found = new ArrayList<>();
        socket.request(new NetlinkMessage(type, NetlinkMessage.DUMP, header), reply -> {
            if (wanted.test(reply)) {
                found.add(read.apply(reply));
            }
        });
        return found;
    }

    @Override
    public void close() {
        socket.close();
    }
}
