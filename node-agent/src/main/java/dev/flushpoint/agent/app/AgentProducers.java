package dev.flushpoint.agent.app;

import dev.flushpoint.agent.AgentConfig;
import dev.flushpoint.agent.RepairCoordinator;
import dev.flushpoint.agent.proxy.HostProxyFinder;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.services.InformerServiceCache;
import dev.flushpoint.agent.services.KubernetesClusterApi;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Serialization;
import dev.flushpoint.apiclient.DirectApiClient;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.KernelLock;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;

/** Builds the objects that the agent's parts share. */
@Singleton
public final class AgentProducers {
    @Produces
    @Singleton
    MonotonicClock clock() {
        return MonotonicClock.SYSTEM;
    }

    @Produces
    @Singleton
    DirectApiClient api(AgentConfig config) {
        return new DirectApiClient(
                Config.autoConfigure(null), config.stateDir().resolve("api-servers"), Serialization.lenient());
    }

    @Produces
    @Singleton
    KubernetesClient client(DirectApiClient api) {
        return api.client();
    }

    @Produces
    @Singleton
    KubernetesClusterApi cluster(AgentConfig config, KubernetesClient client, MonotonicClock clock) {
        InformerServiceCache cache = new InformerServiceCache(client, config.node(), clock);
        return new KubernetesClusterApi(client, cache, config.node(), config.namespace(), config.resyncService());
    }

    @Produces
    @Singleton
    ProxyFinder finder(AgentConfig config, MonotonicClock clock) {
        return new HostProxyFinder(
                config.proxyMetricsPort(),
                config.proxySyncPeriod().map(Durations::parse),
                new KernelLock(config.stateDir(), clock),
                clock);
    }

    @Produces
    @Singleton
    RepairCoordinator coordinator(AgentConfig config, MonotonicClock clock) {
        return new RepairCoordinator(config.watch() && config.repair(), clock);
    }
}
