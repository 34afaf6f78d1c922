package dev.flushpoint.agent.app;

import dev.flushpoint.agent.AgentConfig;
import dev.flushpoint.agent.RepairCoordinator;
import dev.flushpoint.agent.Threads;
import dev.flushpoint.agent.experiment.dispatch.RunDispatcher;
import dev.flushpoint.agent.inspect.InspectionDispatcher;
import dev.flushpoint.agent.inspect.KubernetesInspectionContext;
import dev.flushpoint.agent.kube.WorkNotices;
import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.services.KubernetesClusterApi;
import dev.flushpoint.agent.watch.DataplaneReporter;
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
    private final MonotonicClock clock;
    private final MetricsServer server = new MetricsServer();
    private final RunDispatcher runs;
    private final Runnable startDriftDetection;
    private final InspectionDispatcher inspections;
    private final DataplaneReporter dataplane;

    Agent(
            AgentConfig config,
            DirectApiClient api,
            RunDispatcher runs,
            WorkNotices notices,
            ProxyFinder finder,
            KubernetesClusterApi cluster,
            RepairCoordinator coordinator,
            MonotonicClock clock) {
        this.config = config;
        this.api = api;
        this.runs = runs;
        this.clock = clock;
        PodNetwork.Finder pods = config.podNetworkNamespace()
                .<PodNetwork.Finder>map(file -> _ -> Optional.of(PodNetwork.at(file)))
                .orElse(PodNetwork::ofContainer);
        inspections = new InspectionDispatcher(
                api.client(),
                config.node(),
                notices,
                new KubernetesInspectionContext(cluster, finder, pods, clock),
                config.trace());
        dataplane = new DataplaneReporter(api.client(), config, notices, server.metrics(), clock);
        Gauge.builder(
                        "flushpoint.experiment.in.progress",
                        () -> coordinator.faultedBy().isPresent() ? 1 : 0)
                .register(server.metrics());
        FunctionCounter.builder("flushpoint.faults", coordinator, RepairCoordinator::faults)
                .register(server.metrics());
        startDriftDetection = () -> dataplane.start(finder, coordinator, cluster);
    }

    void start(@Observes StartupEvent event) {
        server.serve(new InetSocketAddress(config.host(), config.port()), this::connected);
        Gauge.builder("flushpoint.agent.api.connected", () -> connected() ? 1 : 0)
                .description("Whether the agent's watches are open and its status is delivered")
                .register(server.metrics());
        runs.start(server.metrics(), () -> {
            Threads.startCritical("heap", this::trimHeapForever);
            inspections.start();
            Thread.startVirtualThread(this::keepConnectionOpen);
            if (config.watch()) {
                startDriftDetection.run();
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

    private void keepConnectionOpen() {
        while (true) {
            clock.sleep(Duration.ofMinutes(1));
            api.keepConnectionOpen();
        }
    }

    /** Releases heap after reading a large cluster's rules. The serial collector shrinks only in a full collection. */
    private void trimHeapForever() {
        for (long trimmed = 0; ; clock.sleep(HEAP_TRIM_INTERVAL)) {
            // A collection would pause a run's probes.
            if (!runs.busy() && Runtime.getRuntime().totalMemory() > trimmed + trimmed / 8) {
                System.gc();
                trimmed = Runtime.getRuntime().totalMemory();
            }
        }
    }
}
