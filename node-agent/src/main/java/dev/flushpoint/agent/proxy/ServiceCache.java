package dev.flushpoint.agent.proxy;

import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Route;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The agent's cache of the cluster's Services and EndpointSlices. */
public interface ServiceCache {
    /** The desired routes. Empty until the first list has completed. */
    Optional<DesiredRoutes> table();

    /** Changes whenever the table may have. */
    long version();

    /** False while the API watches are down. */
    boolean following();

    /** The Services that have changed since that time, or whose EndpointSlices have. Deleted ones are included. */
    Set<String> changedSince(long nanoTime);

    /**
     * The desired routes that kube-proxy may have had for one Service since the given time: a row for each version of
     * the Service, and a column for each version of its EndpointSlices, oldest first. They arrive on separate watches,
     * so kube-proxy may have paired them differently than the agent did.
     */
    List<List<Map<Frontend, Route>>> history(String service, long sinceNanos);

    /**
     * Asks the API server whether the cached Service is current. False if the server is unreachable. If the watch does
     * not then deliver the missing change, the cache lists everything again.
     *
     * @param service null to ask about all Services, which costs a whole list
     */
    boolean confirms(@Nullable String service);
}
