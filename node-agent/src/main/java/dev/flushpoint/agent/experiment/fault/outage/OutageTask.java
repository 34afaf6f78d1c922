package dev.flushpoint.agent.experiment.fault.outage;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.experiment.fault.FaultContext;
import dev.flushpoint.agent.experiment.fault.Impact;
import dev.flushpoint.agent.experiment.fault.Injection;
import dev.flushpoint.agent.experiment.fault.Task;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.RuleVerifier;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.outage.OutageAction;
import dev.flushpoint.api.outage.OutageReport;
import dev.flushpoint.api.outage.OutageSettings;
import dev.flushpoint.api.outage.ScratchNames;
import dev.flushpoint.api.run.Exposure.Blocks;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.dataplane.linux.CgroupOwner;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.XtablesLock;
import java.nio.file.Files;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Pauses or kills kube-proxy, or holds the lock that it needs. */
final class OutageTask implements Task {
    private static final Duration SCRATCH_TIMEOUT = Duration.ofSeconds(30);

    private final OutageSettings spec;
    private final FaultContext context;
    private final ScratchNames scratch;
    private @Nullable OutageReport trial;

    OutageTask(OutageSettings spec, FaultContext context) {
        this.spec = spec;
        this.context = context;
        scratch = new ScratchNames(context.run().getMetadata().getUid());
        HostProcess process = context.proxy().process();
        Refusal.ifOverLimit(spec.overLimit(context.longestFault()));
        if (spec.action() == OutageAction.HoldLock) {
            requireLock(context.proxy());
        } else if (!process.name().equals("kube-proxy")) {
            throw new Refusal(
                    Reason.EmbeddedProxy,
                    "kube-proxy is part of the process %s here, whose other work would stop with it. Choose a node where it runs alone."
                            .formatted(process.name()));
        }
        if (spec.action() == OutageAction.Kill
                && CgroupOwner.pod(process.cgroups()).isEmpty()) {
            throw new Refusal(
                    Reason.NoRestarter,
                    "kube-proxy is not a pod on this node, so nothing is known to start it again. Use Pause.");
        }
        if (context.proxy().syncPeriod().isEmpty()) {
            throw new Refusal(
                    Reason.SyncPeriodUnknown,
                    "kube-proxy does not report its sync period, which is the objective. Set the chart's kubeProxy.syncPeriod.");
        }
        new RuleVerifier(context.proxy(), context.cluster()).requireInSync(context.families());
    }

    private static void requireLock(KubeProxy proxy) {
        if (!proxy.info().takesXtablesLock() || !Files.exists(XtablesLock.fileOf(proxy.process()))) {
            throw new Refusal(
                    Reason.NoXtablesLock,
                    "%s takes no lock at /run/xtables.lock here: only iptables-legacy does. Use Pause."
                            .formatted(proxy.info().describe()));
        }
    }

    @Override
    public Duration maxDuration() {
        return spec.length();
    }

    /** The rules stay in all three. A killed kube-proxy is not probed, and its restart is what the spec asks for. */
    @Override
    public Impact impact() {
        Blocks blocks = switch (spec.action()) {
            case Pause -> Blocks.Proxy;
            case HoldLock -> Blocks.XtablesLock;
            case Kill -> Blocks.Nothing;
        };
        String container =
                CgroupOwner.container(context.proxy().process().cgroups()).orElse(null);
        return new Impact(blocks, spec.length(), Duration.ofSeconds(2), Impact::setDuration, container, false);
    }

    @Override
    public void awaitReady(Runnable meanwhile) {
        if (!context.clock().until(SCRATCH_TIMEOUT, () -> {
            meanwhile.run();
            return ScratchServiceMonitor.works(context, scratch.changed());
        })) {
            throw new Refusal(
                    Reason.ServiceNotProbeable,
                    "The scratch Service in front of the echo pods did not work from this node. Check that those pods are Ready, and read the operator's log.");
        }
    }

    @Override
    public Injection prepare(Prober probes) {
        ScratchServiceMonitor changes = new ScratchServiceMonitor(context, scratch);
        return new OutageInjection(spec, context, changes, measured -> trial = measured);
    }

    @Override
    public NodeRunStatus report(NodeRunStatus status) {
        return trial == null ? status : status.with(trial);
    }
}
