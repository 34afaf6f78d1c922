package dev.flushpoint.dataplane.trace;

import com.google.common.primitives.Longs;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.Interfaces;
import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import dev.flushpoint.dataplane.linux.NetlinkMessage;
import dev.flushpoint.dataplane.linux.NftFamily;
import dev.flushpoint.dataplane.linux.NftSocket;
import dev.flushpoint.dataplane.linux.NftSocket.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The nftables table that turns tracing on for marked packets. It has a chain at the start and at the end of every
 * hook, so the trace shows how far a packet got even where nothing else is traced. No rule has a verdict.
 *
 * <p>The table belongs to the socket that made it: no other program can change it, and the kernel removes it when the
 * socket closes, even if the agent is killed. It is written over netlink with none of the {@code nft} program's user
 * data, which is what older versions of that program crash on (kubernetes#136786).
 */
final class TraceTable implements AutoCloseable {
    static final String PREFIX = "flushpoint-trace-";
    static final String START = "-start";
    static final String END = "-end";

    private static final int OUTERMOST_PRIORITY = 2_000_000_000;
    static final int OWNER_FLAG = 2;
    private static final int CHAIN_HOOK = 4;
    private static final int HOOK_DEVICE = 3;
    private static final int HOOK_DEVICES = 4;
    private static final int REGISTER = 1;
    private static final int META_NFTRACE = 12;
    private static final int META_L4PROTO = 16;
    private static final int TRANSPORT_HEADER = 2;

    private final NftSocket socket = new NftSocket();
    private final String name;
    private final TraceFilter filter;
    private final boolean tunnels;

    /**
     * Must be made in the namespace to trace.
     *
     * @param tunnels whether to trace the UDP packets that carry a marked one too
     */
    TraceTable(TraceFilter filter, boolean tunnels) {
        this.filter = filter;
        this.tunnels = tunnels;
        name = PREFIX + "%06x".formatted(filter.marker().value());
    }

    /** Adds the table for IP packets or for bridged ones. */
    void addAtEveryHook(NftFamily family) {
        NftSocket.Table table = new NftSocket.Table(family, name);
        List<NetlinkMessage> messages = new ArrayList<>(List.of(creation(table)));
        for (Hook hook : Hook.values()) {
            messages.add(chain(table, hook + START, hook.number, -OUTERMOST_PRIORITY, null));
            messages.add(chain(table, hook + END, hook.number, OUTERMOST_PRIORITY, null));
        }
        Stream.of(Hook.prerouting, Hook.output).forEach(hook -> messages.addAll(rules(table, hook + START)));
        socket.commit(messages);
    }

    /** A chain on one interface runs before every hook, so tracing is also turned on wherever there is such a chain. */
    void addBeforeIngressChains() {
        Set<String> devices = new TreeSet<>();
        for (NetlinkAttributes chain : socket.chains(NftFamily.netdev)) {
            if (chain.has(CHAIN_HOOK) && chain.nested(CHAIN_HOOK).has(HOOK_DEVICES)) {
                devices.addAll(chain.nested(CHAIN_HOOK).nested(HOOK_DEVICES).strings());
            }
        }
        devices.removeIf(device -> Interfaces.index(device).isEmpty());
        if (devices.isEmpty()) {
            return;
        }
        NftSocket.Table table = new NftSocket.Table(NftFamily.netdev, name);
        List<NetlinkMessage> messages = new ArrayList<>(List.of(creation(table)));
        int count = 0;
        for (String device : devices) {
            String chain = "ingress-" + count++;
            messages.add(chain(table, chain, 0, -OUTERMOST_PRIORITY, device));
            messages.addAll(rules(table, chain));
        }
        socket.commit(messages);
    }

    private NetlinkMessage creation(NftSocket.Table table) {
        return table.add(Kind.TABLE, name, NetlinkMessage.CREATE_ONLY).be32(NftSocket.TABLE_FLAGS, OWNER_FLAG);
    }

    private static NetlinkMessage chain(
            NftSocket.Table table, String chain, int hook, int priority, @Nullable String device) {
        return table.add(Kind.CHAIN, chain, NetlinkMessage.CREATE_ONLY)
                .string(7, "filter")
                .nest(CHAIN_HOOK, place -> {
                    place.be32(1, hook).be32(2, priority);
                    if (device != null) {
                        place.string(HOOK_DEVICE, device);
                    }
                });
    }

    /** Each is {@code meta l4proto P th FIELD VALUE ... meta nftrace set 1}. */
    private List<NetlinkMessage> rules(NftSocket.Table table, String chain) {
        BiFunction<Integer, List<TraceFilter.Field>, NetlinkMessage> add =
                (protocol, fields) -> table.add(Kind.RULE, chain, NetlinkMessage.CREATE | NetlinkMessage.APPEND)
                        .nest(4, rule -> matchAndTrace(rule, protocol, fields));
        return Stream.concat(
                        filter.alternatives().stream().map(fields -> add.apply(filter.protocol(), fields)),
                        filter.inTunnels().filter(_ -> tunnels).map(fields -> add.apply(Tuple.UDP, fields)))
                .toList();
    }

    private void matchAndTrace(NetlinkMessage rule, int protocol, List<TraceFilter.Field> fields) {
        expression(rule, "meta", meta -> meta.be32(1, REGISTER).be32(2, META_L4PROTO));
        compare(rule, (byte) protocol);
        for (TraceFilter.Field field : fields) {
            byte[] value = field.value();
            expression(
                    rule,
                    "payload",
                    load -> load.be32(1, REGISTER)
                            .be32(2, TRANSPORT_HEADER)
                            .be32(3, field.offset())
                            .be32(4, value.length));
            compare(rule, value);
        }
        if (filter.everySyn()) {
            expression(
                    rule,
                    "limit",
                    limit -> limit.bytes(1, Longs.toByteArray(TraceFilter.SYNS_PER_SECOND))
                            .bytes(2, Longs.toByteArray(1)));
        }
        expression(rule, "immediate", load -> load.be32(1, REGISTER).nest(2, data -> data.bytes(1, (byte) 1)));
        expression(rule, "meta", meta -> meta.be32(2, META_NFTRACE).be32(3, REGISTER));
    }

    private static void compare(NetlinkMessage rule, byte... value) {
        expression(rule, "cmp", equal -> equal.be32(1, REGISTER).be32(2, 0).nest(3, data -> data.bytes(1, value)));
    }

    private static void expression(NetlinkMessage rule, String kind, Consumer<NetlinkMessage> attributes) {
        rule.nest(1, element -> element.string(1, kind).nest(2, attributes));
    }

    @Override
    public void close() {
        socket.close();
    }
}
