package dev.flushpoint.agent.experiment.dispatch;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.AgentConfig;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.RepairCoordinator;
import dev.flushpoint.agent.cni.CniAgent;
import dev.flushpoint.agent.experiment.AbortSignal;
import dev.flushpoint.agent.experiment.RunStatusReporter;
import dev.flushpoint.agent.experiment.fault.FaultContext;
import dev.flushpoint.agent.experiment.fault.FaultKind;
import dev.flushpoint.agent.experiment.fault.FaultKinds;
import dev.flushpoint.agent.experiment.fault.PeerRun;
import dev.flushpoint.agent.experiment.fault.ServiceChangeTracker;
import dev.flushpoint.agent.experiment.fault.Task;
import dev.flushpoint.agent.experiment.journal.DeadMansSwitch;
import dev.flushpoint.agent.experiment.run.NetworkProbeSession;
import dev.flushpoint.agent.experiment.run.PreparedRun;
import dev.flushpoint.agent.experiment.run.RestartGuard;
import dev.flushpoint.agent.experiment.run.WitnessClient;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.proxy.EbpfDataPlanes;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.services.KubernetesClusterApi;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.GuardService;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.run.Exposure;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.RestartLimit;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.NetworkNamespace;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The checks and set-up of every run. It repeats the operator's checks, because a NodeRun can be written by hand. */
@Singleton
public record Preflight(
        AgentConfig config,
        KubernetesClient client,
        ProxyFinder finder,
        KubernetesClusterApi cluster,
        RepairCoordinator coordinator,
        MonotonicClock clock) {
    private static final Duration OLDEST_RUN = Duration.ofMinutes(1);

    /** @throws Refusal with the cause and the fix */
    PreparedRun check(NodeRun run, AbortSignal abort, RunStatusReporter report) {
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
        requireRecent(run);
        requireAllowed(spec);
        if (spec.injects()) {
            List<NodeRun> open =
                    client.resources(NodeRun.class).withLabel(Names.OPEN).list().getItems();
            requireFreeSlot(run, open, config.maxFaultedNodes());
        }
        KubeProxy proxy = spec.witnessOf() == null ? finder.find() : null;
        if (proxy != null) {
            cleanups.push(proxy::close);
        }
        ServiceChangeTracker services = new ServiceChangeTracker(cluster.cache(), spec, clock);
        cleanups.push(services::close);
        List<ProbePath> paths = kind.paths(
                spec,
                services,
                node -> KubernetesClusterApi.internalAddresses(node(node)).stream()
                        .filter(address -> proxy == null || proxy.opensNodePortsOn(address))
                        .toList());
        Prober.requireConntrackRoom(paths.size(), spec.probesOrDefault());
        return new FaultContext(
                run, config, client, finder, proxy, cluster, services, paths, coordinator, clock, abort, cleanups);
    }

    private PreparedRun setUp(FaultContext context, RunStatusReporter report) {
        NodeRun run = context.run();
        NodeRunSpec spec = context.spec();
        KubeProxy proxy = context.foundProxy();
        Map<GuardService, List<ProbePath>> guardPaths = context.services().guardPaths();
        Task task = kindOf(spec).preflight(context);
        RestartGuard restarts =
                new RestartGuard(spec, task, () -> restartLimit(run), CniAgent.running(), report, clock);
        restarts.check(context.abort()::check);
        DeadMansSwitch deadMansSwitch =
                spec.injects() ? new DeadMansSwitch(config, run.getMetadata().getUid(), clock) : null;
        NetworkNamespace pod = deadMansSwitch == null ? null : awaitPodAndSwitch(context, deadMansSwitch);
        // Leaves room for a staggered start, a repair's resync, two of kube-proxy's timers while verifying, a
        // witness's start, and the restart check.
        Duration recovery = task.repairTime().plus(spec.probesOrDefault().timeoutOrDefault());
        Duration longestTrial = spec.longestBaseline()
                .plus(task.maxDuration())
                .plus(recovery.multipliedBy(4))
                .plus(proxy == null ? Duration.ZERO : proxy.timerTime().multipliedBy(coordinator.repairIsOn() ? 4 : 3))
                .plusMinutes(spec.witness() == null ? 0 : 1)
                .plus(task.impact().blocks() == Exposure.Blocks.Nothing ? Duration.ZERO : RestartGuard.LONGEST_CHECK);
        return new PreparedRun(
                task,
                proxy == null ? null : proxy.info(),
                longestTrial,
                () -> new NetworkProbeSession(context, task, guardPaths, pod, longestTrial, report),
                Optional.ofNullable(spec.witness())
                        .filter(_ -> spec.injects())
                        .map(node -> new WitnessClient(PeerRun.of(client, run.witnessName(), clock), node)),
                restarts,
                meanwhile -> {
                    requireNonNull(deadMansSwitch).requireArmed(meanwhile);
                    coordinator.awaitRepairs(context.proxy().timerTime(), meanwhile);
                    restarts.check(meanwhile);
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

    private Optional<RestartLimit> restartLimit(NodeRun run) {
        try {
            return Optional.ofNullable(client.resources(NodeRun.class)
                            .withName(run.getMetadata().getName())
                            .get())
                    .flatMap(RestartLimit::of);
        } catch (KubernetesClientException unreachable) {
            return Optional.empty();
        }
    }

    private FaultKind kindOf(NodeRunSpec spec) {
        return FaultKinds.of(spec)
                .orElseThrow(() -> new Refusal(
                        Reason.NoAgent,
                        "The agent on %s does not know this kind of run. Wait until the agents are as new as the operator."
                                .formatted(config.node())));
    }

    /**
     * Refuses an old NodeRun. After an outage of the agent and the operator, its author may no longer want the fault.
     * Both times are the API server's, so the node's clock does not matter.
     *
     * @param claimed the run as the API server returned it from the claim, which is its latest write
     */
    private static void requireRecent(NodeRun claimed) {
        ObjectMeta metadata = claimed.getMetadata();
        Instant claimedAt = metadata.getManagedFields().stream()
                .filter(write -> write.getTime() != null)
                .map(write -> Instant.parse(write.getTime()))
                .max(Comparator.naturalOrder())
                .orElseGet(Instant::now);
        Duration age = Duration.between(Instant.parse(metadata.getCreationTimestamp()), claimedAt);
        if (age.compareTo(OLDEST_RUN) > 0) {
            throw new Refusal(
                    Reason.OrderTooOld,
                    "The NodeRun was %s old when the agent saw it, and the agent starts none older than %s. Create the experiment again."
                            .formatted(Durations.format(age), Durations.format(OLDEST_RUN)));
        }
    }

    /**
     * Rechecks the limit on faulted nodes, since a NodeRun may come from a user or from an operator that lost its
     * lease. An agent claims its run before counting, so if two agents start together, at least one sees the other.
     */
    private static void requireFreeSlot(NodeRun claimed, List<NodeRun> open, int limit) {
        List<String> held = open.stream()
                .filter(NodeRun::mayHaveFaultInPlace)
                .map(run -> run.getSpec().node())
                .filter(node -> !node.equals(claimed.getSpec().node()))
                .distinct()
                .sorted()
                .toList();
        if (held.size() >= limit) {
            throw new Refusal(
                    Reason.OverLimit,
                    "At most %d nodes may be under fault at once (the chart's limits.maxFaultedNodes), and other runs hold %s. Create an experiment, which queues for a slot, instead of a NodeRun."
                            .formatted(limit, Text.some(held)));
        }
    }

    /** A witness only sends probes, so it is exempt from these checks. */
    private void requireAllowed(NodeRunSpec spec) {
        if (spec.witnessOf() != null) {
            return;
        }
        if (config.diagnoseOnly()) {
            throw new Refusal(Reason.DiagnoseOnly, Names.DIAGNOSE_ONLY);
        }
        if (spec.disturbs() && stopSwitchIsOn()) {
            throw new Refusal(
                    Reason.Stopped,
                    "The stop switch is on. To allow faults again, run 'kubectl -n %s delete configmap %s'."
                            .formatted(config.namespace(), Names.STOP_SWITCH));
        }
        EbpfDataPlanes.refuse();
        if (spec.task().orElseThrow().changesNode() && !Names.allowsFaults(node(config.node()))) {
            throw new Refusal(Reason.NodeNotOptedIn, Names.notOptedIn(config.node()));
        }
    }

    /** Whether the ConfigMap that stops every fault exists. Each agent reads it, so it works without the operator. */
    boolean stopSwitchIsOn() {
        var configMaps = client.configMaps().inNamespace(config.namespace());
        return configMaps.withName(Names.STOP_SWITCH).get() != null;
    }

    private Node node(String name) {
        return Optional.ofNullable(client.nodes().withName(name).get())
                .orElseThrow(() -> new Refusal(
                        Reason.NodeNotFound,
                        "The Node %s no longer exists. Choose one from 'kubectl get nodes'.".formatted(name)));
    }
}
