package dev.flushpoint.agent.fault.outage;

import dev.flushpoint.agent.Poll;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.fault.FaultContext;
import dev.flushpoint.agent.fault.Injection;
import dev.flushpoint.agent.fault.Task;
import dev.flushpoint.agent.linux.CgroupOwner;
import dev.flushpoint.agent.linux.HostProcess;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.repair.RuleVerifier;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.outage.OutageAction;
import dev.flushpoint.api.outage.OutageSettings;
import dev.flushpoint.api.outage.OutageTrial;
import dev.flushpoint.api.run.NodeRunStatus;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Pauses or kills kube-proxy. */
public final class OutageTask implements Task {
    private static final Duration SCRATCH_PATIENCE = Duration.ofSeconds(30);

    private final OutageSettings order;
    private final FaultContext setting;
    private final ScratchServiceSource scratch;
    private @Nullable OutageTrial trial;

    public OutageTask(OutageSettings order, FaultContext setting, ScratchServiceSource scratch) {
        this.order = order;
        this.setting = setting;
        this.scratch = scratch;
        HostProcess process = setting.proxy().process();
        order.overLimit(setting.longestFault()).ifPresent(why -> {
            throw new Refusal(Reason.OverLimit, why);
        });
        if (!process.name().equals("kube-proxy")) {
            throw new Refusal(
                    Reason.EmbeddedProxy,
                    "kube-proxy is part of the process %s here, whose other work would stop with it. Choose a node where it runs alone."
                            .formatted(process.name()));
        }
        if (order.action() == OutageAction.Kill
                && CgroupOwner.pod(process.cgroups()).isEmpty()) {
            throw new Refusal(
                    Reason.NoRestarter,
                    "kube-proxy is not a pod on this node, so nothing is known to start it again. Use Pause.");
        }
        if (setting.proxy().syncPeriod().isEmpty()) {
            throw new Refusal(
                    Reason.SyncPeriodUnknown,
                    "kube-proxy does not tell its sync period, which is the objective. Set the chart's kubeProxy.syncPeriod.");
        }
        new RuleVerifier(setting.proxy(), setting.cluster()).requireSound(setting.families());
    }

    @Override
    public int trials() {
        return 1;
    }

    @Override
    public Duration hold() {
        return order.length();
    }

    @Override
    public boolean covers(String service) {
        return false;
    }

    @Override
    public void awaitReady(Runnable meanwhile) {
        if (!Poll.until(SCRATCH_PATIENCE, () -> {
            meanwhile.run();
            return scratch.changed().filter(ScratchServiceMonitor::inForce).isPresent();
        })) {
            throw new Refusal(
                    Reason.ServiceNotProbeable,
                    "The scratch Service in front of the echo pods did not work from this node. Check that those pods are Ready, and read the operator's log.");
        }
    }

    @Override
    public Injection prepare(Prober probes) {
        return new OutageInjection(
                order.action(), setting, new ScratchServiceMonitor(scratch), measured -> trial = measured);
    }

    @Override
    public NodeRunStatus report(NodeRunStatus status) {
        return trial == null ? status : status.with(trial);
    }
}
