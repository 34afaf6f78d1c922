package dev.flushpoint.agent.services;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.agent.proxy.ApiUnreachable;
import dev.flushpoint.agent.proxy.ClusterApi;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeAddress;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseSpec;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseSpecBuilder;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.Resource;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.net.HttpURLConnection;
import java.net.InetAddress;
import java.time.Duration;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/** Reads the Services and EndpointSlices that kube-proxy reads, and changes the resync Service's endpoints. */
public record KubernetesClusterApi(
        KubernetesClient client, InformerServiceCache cache, String node, String namespace, String resyncName)
        implements ClusterApi {
    /** Documentation addresses. Nothing connects to the resync Service, so they never receive traffic. */
    private static final Map<IpFamily, String> RESYNC_ENDPOINTS =
            Map.of(IpFamily.IPv4, "192.0.2.1", IpFamily.IPv6, "2001:db8::1");

    /** Where a node's NodePorts are probed. */
    public static List<InetAddress> internalAddresses(Node node) {
        return node.getStatus().getAddresses().stream()
                .filter(address -> address.getType().equals("InternalIP"))
                .map(NodeAddress::getAddress)
                .map(InetAddress::ofLiteral)
                .toList();
    }

    @Override
    public DesiredRoutes services(Collection<String> doubted) {
        // Any answer shows that the API server is in reach.
        return cache.confirmed(doubted.isEmpty() ? List.of(resyncService()) : doubted);
    }

    /** One Service's desired routes for a diagnosis, which must not start the cache or rely on it. */
    public DesiredRoutes routesOf(String serviceNamespace, String name) {
        return routes(
                DirectReads.services(client, serviceNamespace, name),
                DirectReads.slices(client, serviceNamespace, name));
    }

    private DesiredRoutes routes(Collection<ServiceInfo> services, Collection<EndpointSliceInfo> slices) {
        return DesiredRoutesBuilder.of(ProxyNode.read(client, node, slices), services, slices);
    }

    @Override
    public String resyncService() {
        return namespace + "/" + resyncName;
    }

    @Override
    public Set<Frontend> resyncFrontends() {
        try {
            return routes(DirectReads.services(client, namespace, resyncName), List.of())
                    .routes()
                    .keySet();
        } catch (KubernetesClientException e) {
            throw new ApiUnreachable("read the Service " + resyncService(), e);
        }
    }

    @Override
    public boolean hasResyncSlice(IpFamily family) {
        try {
            return resyncSlice(family).get() != null;
        } catch (KubernetesClientException e) {
            throw new ApiUnreachable("read the endpoints of " + resyncService(), e);
        }
    }

    private Resource<EndpointSlice> resyncSlice(IpFamily family) {
        return client.resources(EndpointSlice.class)
                .inNamespace(namespace)
                .withName(resyncName + "-" + family.name().toLowerCase(Locale.ROOT));
    }

    @Override
    public void setResyncEndpoint(IpFamily family, boolean withEndpoint) {
        String address = requireNonNull(RESYNC_ENDPOINTS.get(family));
        List<?> endpoints = withEndpoint ? List.of(Map.of("addresses", List.of(address))) : List.of();
        try {
            resyncSlice(family)
                    .patch(
                            PatchContext.of(PatchType.JSON_MERGE),
                            client.getKubernetesSerialization().asJson(Map.of("endpoints", endpoints)));
        } catch (KubernetesClientException e) {
            throw new ApiUnreachable("change the endpoints of " + resyncService(), e);
        }
    }

    /** The Lease only limits the rate of resync Service changes, so a missing Lease counts as acquired. */
    @Override
    public boolean tryAcquireLease(Duration duration) {
        ZonedDateTime now = ZonedDateTime.now(ZoneOffset.UTC);
        LeaseSpec held = new LeaseSpecBuilder()
                .withHolderIdentity(node)
                .withAcquireTime(now)
                .withLeaseDurationSeconds((int) duration.toSeconds())
                .build();
        return updateLease(lease -> !heldByAnother(lease, now), held);
    }

    @Override
    public void releaseLease() {
        updateLease(lease -> node.equals(lease.getHolderIdentity()), new LeaseSpec());
    }

    /** A time far in the future counts as expired too, so that one node's wrong clock cannot block the others. */
    private boolean heldByAnother(LeaseSpec lease, ZonedDateTime now) {
        return lease.getHolderIdentity() != null
                && !lease.getHolderIdentity().equals(node)
                && lease.getAcquireTime() != null
                && Duration.between(lease.getAcquireTime(), now).abs().toSeconds()
                        < requireNonNullElse(lease.getLeaseDurationSeconds(), 0);
    }

    private boolean updateLease(Predicate<LeaseSpec> allowed, LeaseSpec next) {
        try {
            Lease lease =
                    client.leases().inNamespace(namespace).withName(resyncName).get();
            if (lease == null) {
                return true;
            }
            if (!allowed.test(requireNonNullElse(lease.getSpec(), new LeaseSpec()))) {
                return false;
            }
            lease.setSpec(next);
            client.resource(lease).update();
            return true;
        } catch (KubernetesClientException e) {
            if (e.getCode() == HttpURLConnection.HTTP_CONFLICT) {
                return false;
            }
            throw new ApiUnreachable("update the Lease " + resyncService(), e);
        }
    }
}
