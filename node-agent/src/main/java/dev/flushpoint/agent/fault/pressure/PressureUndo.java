package dev.flushpoint.agent.fault.pressure;

import dev.flushpoint.agent.conntrack.Conntrack;
import dev.flushpoint.agent.fault.Restorer;
import dev.flushpoint.agent.fault.UndoRecord;
import dev.flushpoint.agent.linux.SystemException;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.repair.ClusterApi;
import java.util.function.Consumer;

/** A pressure in the journal: the mark on its entries. */
public record PressureUndo(long mark) implements UndoRecord {
    @Override
    public Restorer restorer(ProxyFinder finder, ClusterApi cluster) {
        return restorer(() -> {});
    }

    /** @param stopFilling returns once no more entries will be made */
    Restorer restorer(Runnable stopFilling) {
        return new Restorer() {
            @Override
            public void putBack() {
                stopFilling.run();
                try (Conntrack conntrack = new Conntrack()) {
                    conntrack.deleteMarked(mark);
                }
            }

            @Override
            public String verify(Consumer<String> progress) {
                try (Conntrack conntrack = new Conntrack()) {
                    long left = conntrack.countMarked(mark);
                    if (left > 0) {
                        conntrack.deleteMarked(mark);
                        throw new SystemException(left + " filler entries were left");
                    }
                }
                return "No filler entry is left in the conntrack table.";
            }

            @Override
            public void close() {}
        };
    }
}
