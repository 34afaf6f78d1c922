package dev.flushpoint.agent.experiment.fault.outage;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.flushpoint.agent.experiment.fault.ChangedByOthers;
import dev.flushpoint.agent.experiment.fault.Restorer;
import dev.flushpoint.agent.experiment.fault.UndoRecord;
import dev.flushpoint.agent.proxy.ClusterApi;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.proxy.RuleVerifier;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.rules.Difference;
import java.util.Set;

/** An outage in the journal: the process to resume. The start time guards against reuse of the PID. */
@JsonTypeName("outage")
public record OutageUndo(int pid, long startTime, Set<IpFamily> families) implements UndoRecord {
    @Override
    public Restorer restorer(ProxyFinder finder, ClusterApi cluster) {
        return restorer(finder, cluster, () -> {});
    }

    Restorer restorer(ProxyFinder finder, ClusterApi cluster, Runnable beforeResuming) {
        return Restorer.of(
                () -> {
                    beforeResuming.run();
                    new HostProcess(pid, startTime).signal(HostProcess.Signal.CONT);
                    LockHolder.killAll();
                },
                () -> {
                    if (!LockHolder.running().isEmpty()) {
                        throw new SystemException("the process that holds the xtables lock has not ended");
                    }
                    try (KubeProxy proxy = finder.find()) {
                        // A sync that failed for want of the lock is tried again only a sync period later.
                        if (!proxy.clock().until(proxy.timerTime(), proxy::catchUp)) {
                            throw new SystemException("kube-proxy runs, but has not caught up: read its log");
                        }
                        Set<Difference> differences = new RuleVerifier(proxy, cluster).differences(families);
                        if (!differences.isEmpty()) {
                            // An outage removes no rule, and kube-proxy has written every change.
                            throw new ChangedByOthers(Difference.summarize(differences));
                        }
                    }
                    return "kube-proxy runs, and the kernel's rules match the API.";
                });
    }
}
