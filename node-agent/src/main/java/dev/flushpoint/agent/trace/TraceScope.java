package dev.flushpoint.agent.trace;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What the API tells about a traced connection, which a remedy needs beside the kernel's account.
 *
 * @param servers the Service's backends, of which the traced packet went to one
 * @param nodeAddresses by a pod's address, that of its node
 * @param entry the node whose address the flow goes to, if that is not the sender's
 */
public record TraceScope(
        Remedies remedies,
        Set<InetSocketAddress> servers,
        Map<InetAddress, InetAddress> nodeAddresses,
        @Nullable String entry) {

    /** False for a pod on its node's network, and for an address that is not known as a pod's. */
    boolean inPodNetwork(InetAddress address) {
        return !nodeAddresses.getOrDefault(address, address).equals(address);
    }
}
