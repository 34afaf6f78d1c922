package dev.flushpoint.agent.watch;

import dev.flushpoint.agent.dataplane.ApiTable;
import dev.flushpoint.agent.fault.ApiUnreachable;
import dev.flushpoint.agent.fault.Cluster;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.run.NodeRunSpec;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.KubernetesResourceList;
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
    /** kube-proxy's own filter. */
    static final String PROXIED = "!service.kubernetes.io/headless,!service.kubernetes.io/service-proxy-name";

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
                node, list(Service.class).getItems(), list(EndpointSlice.class).getItems());
    }

    /** Starts to record changes from this moment on. */
    public ServiceWatch watch(NodeRunSpec order) {
        return new ServiceWatch(client, order, list(Service.class), list(EndpointSlice.class));
    }

    private <T extends HasMetadata> KubernetesResourceList<T> list(Class<T> kind) {
        try {
            return client.resources(kind)
                    .inAnyNamespace()
                    .withLabelSelector(PROXIED)
                    .list();
        } catch (KubernetesClientException e) {
            throw new ApiUnreachable("list " + HasMetadata.getPlural(kind), e);
        }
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
