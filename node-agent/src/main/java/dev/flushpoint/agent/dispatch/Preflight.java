package dev.flushpoint.agent.dispatch;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.AbortSignal;
import dev.flushpoint.agent.AgentConfig;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.RunStatusReporter;
import dev.flushpoint.agent.fault.FaultContext;
import dev.flushpoint.agent.fault.FaultKind;
import dev.flushpoint.agent.fault.FaultKinds;
import dev.flushpoint.agent.fault.Task;
import dev.flushpoint.agent.journal.DeadMansSwitch;
import dev.flushpoint.agent.kube.KubernetesClusterApi;
import dev.flushpoint.agent.kube.NodeAddresses;
import dev.flushpoint.agent.kube.PeerRun;
import dev.flushpoint.agent.kube.ServiceChangeTracker;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.proxy.EbpfDataPlanes;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.repair.RepairCoordinator;
import dev.flushpoint.agent.run.NetworkProbeSession;
import dev.flushpoint.agent.run.RunResources;
import dev.flushpoint.agent.run.WitnessClient;
import dev.flushpoint.api.GuardService;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.NetworkNamespace;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.client.KubernetesClient;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The checks and the set-up that every kind of run shares. It repeats the operator's checks, because a NodeRun can be written by hand. */
@Singleton
record Preflight(
        AgentConfig config,
        KubernetesClient client,
        ProxyFinder finder,
        KubernetesClusterApi cluster,
        RepairCoordinator coordinator,
        MonotonicClock clock) {
    /** @throws Refusal with the cause and the fix */
    RunResources check(NodeRun run, AbortSignal abort, RunStatusReporter report) {
        Deque<Runnable> cleanups = new ArrayDeque<>();
        try {
            return setUp(check(run, abort, cleanups), report);
        } catch (RuntimeException e) {
            cleanups.forEach(Runnable::run);
            throw e;
        }
    }

    private FaultContext check(NodeRun run, AbortSignal abort, Deque<Runnable> cleanups) {
        NodeRunSpec spec = run.getSpec();
        FaultKind kind = kindOf(spec);
        RunAgeCheck.check(run);
        requireAllowed(spec);
        if (spec.injects()) {
            NodeLimit.check(
                    run,
                    client.resources(NodeRun.class).withLabel(Names.OPEN).list().getItems(),
                    config.maxFaultedNodes());
        }
        KubeProxy proxy = spec.witnessOf() == null ? finder.find() : null;
        if (proxy != null) {
            cleanups.push(proxy::close);
        }
        ServiceChangeTracker services = new ServiceChangeTracker(client, spec, clock);
        cleanups.push(services::close);
        List<ProbePath> paths = kind.paths(
                spec,
                services,
                node -> NodeAddresses.of(node(node)).stream()
                        .filter(address -> proxy == null || proxy.opensNodePortsOn(address))
                        .toList());
        Prober.requireConntrackRoom(paths.size(), spec.probesOrDefault());
        return new FaultContext(
                run, config, client, finder, proxy, cluster, services, paths, coordinator, clock, abort, cleanups);
    }

    private RunResources setUp(FaultContext context, RunStatusReporter report) {
        NodeRun run = context.run();
        NodeRunSpec spec = context.spec();
        KubeProxy proxy = context.foundProxy();
        Map<GuardService, List<ProbePath>> guardPaths = context.services().guardPaths(spec);
        Task task = kindOf(spec).preflight(context);
        DeadMansSwitch deadMansSwitch =
                spec.injects() ? new DeadMansSwitch(config, run.getMetadata().getUid(), clock) : null;
        NetworkNamespace pod = deadMansSwitch == null ? null : awaitPodAndSwitch(context, deadMansSwitch);
        // Leaves room for a staggered start, a repair's resync, two of kube-proxy's timers while verifying, and a
        // witness's start.
        Duration longestTrial = spec.baselineOrDefault()
                .plus(task.maxDuration())
                .plus(task.repairTime()
                        .plus(spec.probesOrDefault().timeoutOrDefault())
                        .multipliedBy(4))
                .plus(proxy == null ? Duration.ZERO : proxy.timerTime().multipliedBy(coordinator.repairIsOn() ? 4 : 3))
                .plusMinutes(spec.witness() == null ? 0 : 1);
        return new RunResources(
                task,
                proxy == null ? null : proxy.info(),
                longestTrial,
                () -> new NetworkProbeSession(context, task, guardPaths, pod, longestTrial, report),
                Optional.ofNullable(spec.witness())
                        .filter(_ -> spec.injects())
                        .map(node -> new WitnessClient(PeerRun.of(client, run.witnessName(), clock), node)),
                meanwhile -> {
                    requireNonNull(deadMansSwitch).requireArmed(meanwhile);
                    coordinator.awaitResync(context.proxy().timerTime(), meanwhile);
                    requireAllowed(spec);
                },
                () -> context.cleanups().forEach(Runnable::run));
    }

    /** Waits for the probe pod and the dead man's switch, whose parallel start would disturb the baseline. */
    private NetworkNamespace awaitPodAndSwitch(FaultContext context, DeadMansSwitch deadMansSwitch) {
        context.cleanups().push(deadMansSwitch::close);
        NetworkNamespace pod = config.podNetworkNamespace()
                .map(NetworkNamespace::new)
                .orElseGet(() -> new ProbePod(client, config.namespace(), context.run(), clock).await(context.abort()));
        context.cleanups().push(pod::close);
        deadMansSwitch.requireArmed(context.abort()::check);
        return pod;
    }

    private FaultKind kindOf(NodeRunSpec spec) {
        return FaultKinds.of(spec)
                .orElseThrow(() -> new Refusal(
                        Reason.NoAgent,
                        "The agent on %s does not know this kind of run. Wait until the agents are as new as the operator."
                                .formatted(config.node())));
    }

    /** A witness only sends probes, so it is exempt from these checks. */
    private void requireAllowed(NodeRunSpec spec) {
        if (spec.witnessOf() != null) {
            return;
        }
        if (config.diagnoseOnly()) {
            throw new Refusal(Reason.DiagnoseOnly, Names.DIAGNOSE_ONLY);
        }
        if (spec.disturbs()) {
            new StopSwitch(client, config.namespace()).requireOff();
        }
        EbpfDataPlanes.refuse();
        if (spec.task().orElseThrow().changesNode() && !Names.allowsFaults(node(config.node()))) {
            throw new Refusal(Reason.NodeNotOptedIn, Names.notOptedIn(config.node()));
        }
    }

    private Node node(String name) {
        return Optional.ofNullable(client.nodes().withName(name).get())
                .orElseThrow(() -> new Refusal(
                        Reason.NodeNotFound,
                        "The Node %s no longer exists. Choose one from 'kubectl get nodes'.".formatted(name)));
    }
}
