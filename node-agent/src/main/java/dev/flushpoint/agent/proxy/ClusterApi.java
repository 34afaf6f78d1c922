package dev.flushpoint.agent.proxy;

import com.google.common.reflect.Reflection;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import java.time.Duration;
import java.util.Collection;
import java.util.Set;

/** The API requests that a fault needs. Each throws {@link ApiUnreachable} if the request fails. */
public interface ClusterApi {
    /** For a process that has no API client. Every call fails. */
    ClusterApi OUT_OF_REACH = Reflection.newProxy(ClusterApi.class, (_, _, _) -> {
        throw new ApiUnreachable("ask the API server", new IllegalStateException("this process has no client"));
    });

    /** The cache's desired routes, once the API server has confirmed those of the given Services. */
    DesiredRoutes services(Collection<String> doubted);

    /** The Service that exists only to be changed, as {@code namespace/name}. Nothing connects to it. */
    String resyncService();

    /** Reads only that Service. Empty if it is missing. */
    Set<Frontend> resyncFrontends();

    /** Whether the EndpointSlice that {@link #setResyncEndpoint} changes exists. */
    boolean hasResyncSlice(IpFamily family);

    /** Adds or removes the resync Service's endpoint, which makes kube-proxy sync. */
    void setResyncEndpoint(IpFamily family, boolean withEndpoint);

    /** Takes the Lease that lets one node at a time change the resync Service. False while another node holds it. */
    boolean tryAcquireLease(Duration duration);

    void releaseLease();
}
