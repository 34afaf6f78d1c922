package dev.flushpoint.agent.fault;

import dev.flushpoint.agent.dataplane.ApiTable;
import dev.flushpoint.api.Family;

/** What a fault asks of the API server. Each call throws {@link ApiUnreachable} if it cannot be answered. */
public interface Cluster {
    /** Read anew on every call. */
    ApiTable services();

    /** The Service that exists only to be changed, as {@code namespace/name}. Nothing connects to it. */
    String lever();

    /** Gives the lever an endpoint, or takes it away, which makes kube-proxy sync. */
    void setLever(Family family, boolean withEndpoint);
}
