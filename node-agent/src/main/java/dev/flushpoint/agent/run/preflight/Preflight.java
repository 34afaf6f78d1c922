package dev.flushpoint.agent.run.preflight;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.AgentConfig;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.conntrack.Conntrack;
import dev.flushpoint.agent.conntrack.Tuple;
import dev.flushpoint.agent.fault.FaultContext;
import dev.flushpoint.agent.fault.Task;
import dev.flushpoint.agent.fault.flush.FlushTask;
import dev.flushpoint.agent.fault.outage.OutageTask;
import dev.flushpoint.agent.fault.pressure.PressureTask;
import dev.flushpoint.agent.linux.NetworkNamespace;
import dev.flushpoint.agent.linux.SystemException;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.proxy.EbpfDataPlanes;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.repair.RepairCoordinator;
import dev.flushpoint.agent.run.journal.DeadMansSwitch;
import dev.flushpoint.agent.run.order.AbortSignal;
import dev.flushpoint.agent.run.order.StopSwitch;
import dev.flushpoint.agent.watch.KubernetesClusterApi;
import dev.flushpoint.agent.watch.NodeAddresses;
import dev.flushpoint.agent.watch.ScratchLookup;
import dev.flushpoint.agent.watch.ServiceChangeTracker;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.GuardService;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.outage.ScratchNames;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** The checks that come before every kind of fault. The operator's guards are asked again: an order proves nothing. */
public record Preflight(
        AgentConfig config,
        KubernetesClient client,
        ProxyFinder finder,
        KubernetesClusterApi cluster,
        RepairCoordinator interlock) {

    /** @throws Refusal with the cause and the fix */
    public RunResources check(NodeRun run, AbortSignal stop) {
        Deque<Runnable> resources = new ArrayDeque<>();
        try {
            return check(run, stop, resources);
        } catch (RuntimeException e) {
            resources.forEach(Runnable::run);
            throw e;
        }
    }

    private RunResources check(NodeRun run, AbortSignal stop, Deque<Runnable> resources) {
        NodeRunSpec order = run.getSpec();
        requireAllowed(order);
        Node node = optedInNode();
        if (order.injects()) {
            NodeLimit.check(
                    run,
                    client.resources(NodeRun.class).withLabel(Names.OPEN).list().getItems(),
                    config.maxFaultedNodes());
        }

        KubeProxy proxy = finder.find();
        resources.push(proxy::close);
        ServiceChangeTracker watch = cluster.watch(order);
        resources.push(watch::close);
        List<ProbePath> paths = watch.paths(
                order,
                NodeAddresses.of(node).stream().filter(proxy::opensNodePortsOn).toList());
        Map<GuardService, List<ProbePath>> guardPaths = watch.guardPaths(order);
        checkConntrack(Prober.entriesNeeded(paths, order.probesOrDefault()));

        FaultContext setting = new FaultContext(
                config.node(),
                finder,
                proxy,
                cluster,
                watch.table(),
                order.service().qualifiedName(),
                paths.stream().map(ProbePath::family).collect(Collectors.toSet()),
                watch::changesSince,
                Durations.parse(config.maxFaultDuration()),
                interlock);
        Task fault = fault(run, setting);
        NetworkNamespace pod = null;
        DeadMansSwitch deadMansSwitch = null;
        if (!order.onlyPlans()) {
            deadMansSwitch = new DeadMansSwitch(config, run.getMetadata().getUid());
            resources.push(deadMansSwitch::close);
            pod = config.podNetworkNamespace()
                    .map(NetworkNamespace::new)
                    .orElseGet(() -> new ProbePod(client, config.namespace(), run).await(stop));
            resources.push(pod::close);
            // Its start must not compete with the baseline.
            deadMansSwitch.requireArmed(stop::check);
        }
        Runnable recheck = () -> {
            optedInNode();
            requireAllowed(order);
        };
        return new RunResources(fault, proxy, paths, guardPaths, pod, deadMansSwitch, recheck, resources);
    }

    private Task fault(NodeRun run, FaultContext setting) {
        NodeRunSpec order = run.getSpec();
        if (order.outage() != null) {
            return new OutageTask(
                    order.outage(),
                    setting,
                    new ScratchLookup(
                            client,
                            config.namespace(),
                            new ScratchNames(run.getMetadata().getUid())));
        }
        return order.flush() != null
                ? new FlushTask(order.flush(), setting)
                : new PressureTask(requireNonNull(order.pressure()), setting);
    }

    /** What holds for observers too. */
    public void requireAllowed(NodeRunSpec order) {
        if (config.diagnoseOnly()) {
            throw new Refusal(Reason.DiagnoseOnly, Names.DIAGNOSE_ONLY);
        }
        if (order.disturbs()) {
            new StopSwitch(client, config.namespace()).requireOff();
        }
        EbpfDataPlanes.refuse();
    }

    /** A witness only probes, so its node need not opt in. */
    public List<ProbePath> witnessPaths(ServiceChangeTracker watch, NodeRunSpec order, String faulted) {
        List<ProbePath> paths = watch.witnessPaths(order, faulted, NodeAddresses.of(node(faulted)));
        checkConntrack(Prober.entriesNeeded(paths, order.probesOrDefault()));
        return paths;
    }

    private Node node(String name) {
        return Optional.ofNullable(client.nodes().withName(name).get())
                .orElseThrow(() -> new Refusal(
                        Reason.NodeNotFound,
                        "The Node %s no longer exists. Choose one from 'kubectl get nodes'.".formatted(name)));
    }

    private Node optedInNode() {
        Node node = node(config.node());
        if (!Names.allowsFaults(node)) {
            throw new Refusal(Reason.NodeNotOptedIn, Names.notOptedIn(config.node()));
        }
        return node;
    }

    public static void checkConntrack(long needed) {
        Conntrack.Usage usage;
        try (Conntrack conntrack = new Conntrack()) {
            InetSocketAddress nowhere = new InetSocketAddress(InetAddress.ofLiteral("192.0.2.1"), 9);
            conntrack.find(new Tuple(Tuple.UDP, nowhere, nowhere));
            usage = Conntrack.usage();
        } catch (SystemException e) {
            throw new Refusal(
                    Reason.ConntrackUnavailable,
                    "The conntrack table cannot be read (%s), and the probes need it. Load the nf_conntrack_netlink module on the node."
                            .formatted(e.getMessage()));
        }
        if (usage.entries() + needed > usage.limit() * 9 / 10) {
            throw new Refusal(
                    Reason.ConntrackTooFull,
                    "The conntrack table holds %d of %d entries, and the probes' %d would take it past 90%%. Raise spec.probes.interval, or choose a quieter node."
                            .formatted(usage.entries(), usage.limit(), needed));
        }
    }
}
