package dev.flushpoint.agent.experiment.fault.pressure;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.flushpoint.agent.experiment.fault.Restorer;
import dev.flushpoint.agent.experiment.fault.UndoRecord;
import dev.flushpoint.agent.proxy.ClusterApi;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.linux.SystemException;

/** Conntrack pressure in the journal: the conntrack mark on the filler entries. */
@JsonTypeName("pressure")
public record PressureUndo(long mark) implements UndoRecord {
    @Override
    public Restorer restorer(ProxyFinder finder, ClusterApi cluster) {
        return restorer(() -> {});
    }

    /** @param stopFilling returns once no more entries will be made */
    Restorer restorer(Runnable stopFilling) {
        return Restorer.of(
                () -> {
                    stopFilling.run();
                    try (Conntrack conntrack = new Conntrack()) {
                        conntrack.deleteMarked(mark);
                    }
                },
                () -> {
                    try (Conntrack conntrack = new Conntrack()) {
                        long left = conntrack.countMarked(mark);
                        if (left > 0) {
                            conntrack.deleteMarked(mark);
                            throw new SystemException(left + " filler entries were left");
                        }
                    }
                    return "No filler entry is left in the conntrack table.";
                });
    }
}
