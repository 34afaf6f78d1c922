package dev.flushpoint.dataplane.rules;

import java.net.InetSocketAddress;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a Service asks of one frontend's rules, in the detail that tells one kind of client from another.
 *
 * @param external false for a ClusterIP
 * @param cluster the backends under a traffic policy of Cluster
 * @param local those on this node if the frontend's traffic policy is Local, and otherwise null
 * @param onThisNode the backends that can be sent to themselves by this node's rules
 * @param sources null if every client is to be let in
 */
public record RouteOptions(
        boolean external,
        Bounds cluster,
        @Nullable Bounds local,
        Set<InetSocketAddress> onThisNode,
        boolean affinity,
        @Nullable Sources sources) {
    /**
     * A load balancer's source ranges.
     *
     * @param required the clients that must be let in
     * @param tolerated those that may be let in too, such as the load balancer's own address
     */
    public record Sources(AddressRanges required, AddressRanges tolerated) {}
}
