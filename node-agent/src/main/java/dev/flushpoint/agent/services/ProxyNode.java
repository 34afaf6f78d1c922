package dev.flushpoint.agent.services;

import dev.flushpoint.agent.proxy.ApiUnreachable;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.Collection;
import org.jspecify.annotations.Nullable;

/**
 * What kube-proxy uses of its own Node.
 *
 * @param zone its topology.kubernetes.io/zone, or "" if it has none; null if the Node has not been read
 */
public record ProxyNode(String name, @Nullable String zone) {
    public static ProxyNode of(Node node) {
        return new ProxyNode(
                node.getMetadata().getName(),
                node.getMetadata().getLabels().getOrDefault("topology.kubernetes.io/zone", ""));
    }

    public static ProxyNode unread(String name) {
        return new ProxyNode(name, null);
    }

    /** The Node matters only where there are topology hints, so only then is it read. */
    static ProxyNode read(KubernetesClient client, String name, Collection<EndpointSliceInfo> slices) {
        try {
            Node node = slices.stream().anyMatch(EndpointSliceInfo::hinted)
                    ? client.nodes().withName(name).get()
                    : null;
            return node == null ? unread(name) : of(node);
        } catch (KubernetesClientException e) {
            throw new ApiUnreachable("read the Node " + name, e);
        }
    }
}
