package dev.flushpoint.agent.watch;

import dev.flushpoint.agent.dataplane.ApiTable;
import dev.flushpoint.agent.repair.ApiUnreachable;
import dev.flushpoint.agent.repair.Cluster;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.run.NodeRunSpec;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.util.Locale;
import java.util.Map;

/** Reads the Services and EndpointSlices that kube-proxy reads, and moves the lever. */
public final class ClusterServices implements Cluster {
    /** Documentation addresses. Nothing connects to the lever, so nothing is ever sent to them. */
    private static final Map<Family, String> LEVER_ENDPOINTS =
            Map.of(Family.IPv4, "192.0.2.1", Family.IPv6, "2001:db8::1");

    private final KubernetesClient client;
    private final String node;
    private final String leverNamespace;
    private final String leverName;

    public ClusterServices(KubernetesClient client, String node, String leverNamespace, String leverName) {
        this.client = client;
        this.node = node;
        this.leverNamespace = leverNamespace;
        this.leverName = leverName;
    }

    @Override
    public ApiTable services() {
        return ExpectedRoutes.of(
                node,
                Listing.of(client, Service.class, Shape::of).items().values(),
                Listing.of(client, EndpointSlice.class, Slice::of).items().values());
    }

    /** Starts to record changes from this moment on. */
    public ServiceWatch watch(NodeRunSpec order) {
        return new ServiceWatch(client, order);
    }

    @Override
    public String lever() {
        return leverNamespace + "/" + leverName;
    }

    @Override
    public void setLever(Family family, boolean withEndpoint) {
        String endpoints = withEndpoint ? "[{\"addresses\":[\"" + LEVER_ENDPOINTS.get(family) + "\"]}]" : "[]";
        try {
            client.discovery()
                    .v1()
                    .endpointSlices()
                    .inNamespace(leverNamespace)
                    .withName(leverName + "-" + family.name().toLowerCase(Locale.ROOT))
                    .patch(PatchContext.of(PatchType.JSON_MERGE), "{\"endpoints\":" + endpoints + "}");
        } catch (KubernetesClientException e) {
            throw new ApiUnreachable("change the endpoints of " + lever(), e);
        }
    }
}
