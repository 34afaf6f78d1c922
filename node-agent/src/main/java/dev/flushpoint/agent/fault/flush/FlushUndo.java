package dev.flushpoint.agent.fault.flush;

import dev.flushpoint.agent.dataplane.FlushScope;
import dev.flushpoint.agent.dataplane.Frontend;
import dev.flushpoint.agent.fault.Restorer;
import dev.flushpoint.agent.fault.UndoRecord;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.repair.ClusterApi;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.flush.FlushKind;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A flush in the journal.
 *
 * @param frontends for a flush of one Service, that Service's
 * @param dumps each family's rules before the flush, as kube-proxy's tools print them
 */
public record FlushUndo(
        ProxyInfo.Mode mode,
        ProxyInfo.@Nullable Backend backend,
        FlushKind flush,
        Set<Frontend> frontends,
        Map<Family, String> dumps)
        implements UndoRecord {

    /** For a fault of which nothing is known. There is nothing to put back, so it comes down to a forced full sync. */
    public static final FlushUndo UNKNOWN =
            new FlushUndo(ProxyInfo.Mode.iptables, null, FlushKind.Everything, Set.of(), Map.of());

    FlushScope scope() {
        return new FlushScope(flush, frontends);
    }

    @Override
    public Restorer restorer(ProxyFinder finder, ClusterApi cluster) {
        return new FlushRestorer(this, finder, cluster, null);
    }
}
