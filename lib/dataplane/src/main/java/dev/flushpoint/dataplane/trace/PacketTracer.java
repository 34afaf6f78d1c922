package dev.flushpoint.dataplane.trace;

import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import dev.flushpoint.dataplane.linux.NetlinkSocket;
import dev.flushpoint.dataplane.linux.NetworkNamespace;
import dev.flushpoint.dataplane.linux.NftFamily;
import dev.flushpoint.dataplane.linux.SystemException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Traces the marked packets in one network namespace, from its creation until it is stopped. */
public final class PacketTracer implements AutoCloseable {
    private static final int NFTRACE_GROUP = 9;
    private static final int BACKLOG_BYTES = 48 << 20;

    private final NetlinkSocket events;
    private final TraceTable table;
    private boolean bridgesUnseen;
    private boolean closed;

    /** @throws SystemException if the kernel lacks nftables, or tables that belong to a socket (Linux 5.12) */
    public PacketTracer(NetworkNamespace namespace, TraceFilter filter, boolean bridges, boolean tunnels) {
        events = namespace.call(() -> new NetlinkSocket(NetlinkSocket.NETFILTER));
        table = namespace.call(() -> new TraceTable(filter, tunnels));
        try {
            events.subscribe(NFTRACE_GROUP, BACKLOG_BYTES);
            table.addAtEveryHook(NftFamily.inet);
            if (bridges) {
                traceBridges();
            }
            namespace.call(() -> {
                table.addBeforeIngressChains();
                return table;
            });
        } catch (SystemException e) {
            close();
            throw e;
        }
    }

    private void traceBridges() {
        try {
            table.addAtEveryHook(NftFamily.bridge);
        } catch (SystemException noBridgeFamily) {
            bridgesUnseen = true;
        }
    }

    /** Whether there is a bridge, and the kernel lacks the nftables family that would show its frames. */
    public boolean bridgesUnseen() {
        return bridgesUnseen;
    }

    /** The events so far, in order. They include those of packets that other programs trace. */
    public List<TraceEvent> read() {
        List<TraceEvent> found = new ArrayList<>();
        // Only the first event of each chain has the packet's headers.
        Map<Long, Optional<TracedPacket>> packets = new HashMap<>();
        events.drain((_, _, payload) -> {
            NftFamily family = NftFamily.of(payload.get(0));
            NetlinkAttributes event = new NetlinkAttributes(payload.position(4));
            long id = event.be32(TraceEvent.ID);
            if (TracedPacket.isIn(event)) {
                packets.put(id, TracedPacket.read(event));
            }
            packets.getOrDefault(id, Optional.empty())
                    .map(packet -> TraceEvent.read(family, event, packet))
                    // One event of each of the table's own chains is enough: its policy.
                    .filter(seen -> !seen.own() || seen.verdict() == TraceEvent.Verdict.ACCEPT)
                    .ifPresent(found::add);
        });
        return found;
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            table.close();
            events.close();
        }
    }
}
