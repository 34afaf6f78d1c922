package dev.flushpoint.agent.proxy;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Route;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** An API server that has the given routes, and records what is written to it. */
public final class ScriptedCluster implements ClusterApi {
    private static final String RESYNC = "flushpoint/resync";

    public final List<String> writes = new ArrayList<>();
    public boolean leaseIsFree = true;
    public boolean hasSlices = true;
    public Runnable onRead = () -> {};
    public Runnable onChange = () -> {};
    private final DesiredRoutes routes;

    public ScriptedCluster(DesiredRoutes routes) {
        this.routes = routes;
    }

    /** Adds the resync Service, which has no endpoint while nobody forces a sync. */
    public static DesiredRoutes withResyncService(DesiredRoutes routes, String... firewalled) {
        Map<Frontend, Route> all = new HashMap<>(routes.routes());
        all.put(Frontend.parse(IpFamily.IPv4, "tcp", "198.19.0.99", "9"), new Route(RESYNC, Set.of(), Set.of(), false));
        return new DesiredRoutes(all, routes.clusterIps(), List.of(firewalled), routes.endpoints());
    }

    @Override
    public DesiredRoutes services(Collection<String> doubted) {
        return routes;
    }

    @Override
    public String resyncService() {
        return RESYNC;
    }

    @Override
    public Set<Frontend> resyncFrontends() {
        onRead.run();
        return routes.frontendsOf(RESYNC);
    }

    @Override
    public boolean hasResyncSlice(IpFamily family) {
        return hasSlices;
    }

    @Override
    public void setResyncEndpoint(IpFamily family, boolean withEndpoint) {
        writes.add(withEndpoint ? "add" : "remove");
        onChange.run();
    }

    @Override
    public boolean tryAcquireLease(Duration duration) {
        return leaseIsFree && writes.add("acquire");
    }

    @Override
    public void releaseLease() {
        writes.add("release");
    }
}
