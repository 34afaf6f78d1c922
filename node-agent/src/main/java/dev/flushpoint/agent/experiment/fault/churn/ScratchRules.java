package dev.flushpoint.agent.experiment.fault.churn;

import dev.flushpoint.api.churn.ChurnServices;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.conntrack.ConntrackEntry;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NativeSocket;
import dev.flushpoint.dataplane.linux.SystemException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Optional;

/**
 * Reads from the kernel which endpoint a scratch Service leads to, by sending one SYN and asking conntrack where it
 * went. That works alike in every mode, and takes under a millisecond where a dump of the rules can take seconds.
 */
final class ScratchRules implements AutoCloseable {
    private static final int IPPROTO_IP = 0;
    private static final int IP_TTL = 2;
    private static final int IPPROTO_IPV6 = 41;
    private static final int IPV6_UNICAST_HOPS = 16;

    private final Conntrack conntrack = new Conntrack();

    /** The endpoint's port, or 0 if no rule translates the address. */
    int endpointPort(InetAddress clusterIp) {
        InetSocketAddress service = new InetSocketAddress(clusterIp, ChurnServices.SERVICE_PORT);
        IpFamily family = IpFamily.of(clusterIp);
        Tuple flow;
        try (NativeSocket socket = new NativeSocket(family, NativeSocket.Type.TCP)) {
            // The endpoint is a documentation address. The SYN gets two hops to live, since IPVS takes one.
            if (family == IpFamily.IPv4) {
                socket.set(IPPROTO_IP, IP_TTL, 2);
            } else {
                socket.set(IPPROTO_IPV6, IPV6_UNICAST_HOPS, 2);
            }
            socket.connect(service);
            flow = new Tuple(Tuple.TCP, socket.localAddress(), service);
        } catch (SystemException rejected) {
            return 0;
        }
        Optional<ConntrackEntry> entry = conntrack.find(flow);
        conntrack.delete(flow);
        return entry.filter(ConntrackEntry::translated)
                .map(found -> found.reply().source().getPort())
                .orElse(0);
    }

    @Override
    public void close() {
        conntrack.close();
    }
}
