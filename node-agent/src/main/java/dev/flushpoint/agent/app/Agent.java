package dev.flushpoint.agent.app;

import dev.flushpoint.agent.AgentConfig;
import dev.flushpoint.agent.MonitorLoop;
import dev.flushpoint.agent.RepairCoordinator;
import dev.flushpoint.agent.experiment.dispatch.RunDispatcher;
import dev.flushpoint.agent.inspect.InspectionDispatcher;
import dev.flushpoint.agent.inspect.KubernetesInspectionContext;
import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.services.KubernetesClusterApi;
import dev.flushpoint.agent.watch.DataplaneReporter;
import dev.flushpoint.agent.watch.NodeWatch;
import dev.flushpoint.apiclient.DirectApiClient;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.quarkus.runtime.ShutdownEvent;
import io.quarkus.runtime.StartupEvent;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;

/** Starts and stops the agent's parts: the runs, the inspections, and drift detection. */
@Singleton
public final class Agent {
    private static final Duration HEAP_TRIM_INTERVAL = Duration.ofSeconds(15);

    private final AgentConfig config;
    private final DirectApiClient api;
    private final MetricsServer server = new MetricsServer();
    private final RunDispatcher runs;
    private final InspectionDispatcher inspections;
    private final DataplaneReporter dataplane;
    private long trimmedHeap;

    Agent(
            AgentConfig config,
            DirectApiClient api,
            RunDispatcher runs,
            ProxyFinder finder,
            KubernetesClusterApi cluster,
            RepairCoordinator coordinator,
            MonotonicClock clock) {
        this.config = config;
        this.api = api;
        this.runs = runs;

        PodNetwork.Finder pods = config.podNetworkNamespace()
                .<PodNetwork.Finder>map(file -> _ -> Optional.of(PodNetwork.at(file)))
                .orElse(PodNetwork::ofContainer);
        inspections = new InspectionDispatcher(
                api.client(),
                config.node(),
                new KubernetesInspectionContext(cluster, finder, pods, clock),
                config.trace());
        dataplane = new DataplaneReporter(
                new NodeWatch.Parts(config, finder, coordinator, cluster, server.metrics(), clock));
        Gauge.builder(
                        "flushpoint.experiment.in.progress",
                        () -> coordinator.faultedBy().isPresent() ? 1 : 0)
                .register(server.metrics());
        FunctionCounter.builder("flushpoint.faults", coordinator, RepairCoordinator::faults)
                .register(server.metrics());
    }

    void start(@Observes StartupEvent event) {
        server.serve(new InetSocketAddress(config.host(), config.port()), this::connected);
        Gauge.builder("flushpoint.agent.api.connected", () -> connected() ? 1 : 0)
                .description("Whether the agent's watches are open and its status is delivered")
                .register(server.metrics());
        runs.start(server.metrics(), () -> {
            new MonitorLoop("heap", this::trimHeap).start();
            new MonitorLoop("keep-alive", this::keepConnectionOpen).start();
            inspections.start();

            if (config.watch()) {
                dataplane.start();
            }
        });
    }

    void shutDown(@Observes ShutdownEvent event) {
        runs.shutDown();
        dataplane.signOff();
    }

    /** The agent is Ready only while its watches are open and its status writes succeed. */
    private boolean connected() {
        return runs.watching() && inspections.watching() && (!config.watch() || dataplane.upToDate());
    }

    private Duration keepConnectionOpen() {
        api.keepConnectionOpen();
        return Duration.ofMinutes(1);
    }

    /** Releases heap after reading a large cluster's rules. The serial collector shrinks only in a full collection. */
    private Duration trimHeap() {
        // A collection would pause a run's probes.
        if (!runs.busy() && Runtime.getRuntime().totalMemory() > trimmedHeap + trimmedHeap / 8) {
            System.gc();
            trimmedHeap = Runtime.getRuntime().totalMemory();
        }
        return HEAP_TRIM_INTERVAL;
    }
}
