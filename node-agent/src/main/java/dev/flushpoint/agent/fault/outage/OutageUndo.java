package dev.flushpoint.agent.fault.outage;

import dev.flushpoint.agent.dataplane.Difference;
import dev.flushpoint.agent.fault.Restorer;
import dev.flushpoint.agent.fault.UndoRecord;
import dev.flushpoint.agent.linux.HostProcess;
import dev.flushpoint.agent.linux.SystemException;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.repair.ClusterApi;
import dev.flushpoint.agent.repair.RuleVerifier;
import dev.flushpoint.api.Family;
import java.util.Set;
import java.util.function.Consumer;

/** An outage in the journal: the process to resume. Its start time tells it from a later one with the same id. */
public record OutageUndo(int pid, long startTime, Set<Family> families) implements UndoRecord {
    @Override
    public Restorer restorer(ProxyFinder finder, ClusterApi cluster) {
        return restorer(finder, cluster, () -> {});
    }

    Restorer restorer(ProxyFinder finder, ClusterApi cluster, Runnable beforeResuming) {
        return new Restorer() {
            @Override
            public void putBack() {
                beforeResuming.run();
                new HostProcess(pid, startTime).signal(HostProcess.Signal.CONT);
            }

            @Override
            public String verify(Consumer<String> progress) {
                try (KubeProxy proxy = finder.find()) {
                    if (!proxy.catchUp()) {
                        throw new SystemException("kube-proxy runs, but has not caught up: read its log");
                    }
                    Set<Difference> differences = new RuleVerifier(proxy, cluster).differences(families);
                    if (!differences.isEmpty()) {
                        throw new SystemException(
                                "the kernel differs from the API: " + Difference.summarize(differences));
                    }
                }
                return "kube-proxy runs, and the kernel's rules match the API.";
            }

            @Override
            public void close() {}
        };
    }
}
