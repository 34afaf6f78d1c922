package dev.flushpoint.agent.fault;

import dev.flushpoint.agent.conntrack.ConntrackFiller;
import dev.flushpoint.agent.fault.flush.FlushUndo;
import dev.flushpoint.agent.fault.pressure.PressureUndo;
import dev.flushpoint.agent.linux.HostProcess;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.repair.ClusterApi;
import java.util.function.Consumer;

/** For a fault whose journal is unreadable or gone. It resumes a paused kube-proxy, removes any filler entries, and has kube-proxy write all its rules. */
public record FallbackRestorer() implements UndoRecord {
    @Override
    public Restorer restorer(ProxyFinder finder, ClusterApi cluster) {
        Restorer entries = new PressureUndo(ConntrackFiller.MARK).restorer(finder, cluster);
        Restorer rules = FlushUndo.UNKNOWN.restorer(finder, cluster);
        return new Restorer() {
            @Override
            public void putBack() {
                ProxyFinder.stopped().forEach(process -> process.signal(HostProcess.Signal.CONT));
                entries.putBack();
                rules.putBack();
            }

            @Override
            public String verify(Consumer<String> progress) {
                return entries.verify(progress) + " " + rules.verify(progress);
            }

            @Override
            public void close() {
                entries.close();
                rules.close();
            }
        };
    }
}
