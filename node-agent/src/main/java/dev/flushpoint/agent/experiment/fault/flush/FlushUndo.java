package dev.flushpoint.agent.experiment.fault.flush;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.flushpoint.agent.experiment.fault.Restorer;
import dev.flushpoint.agent.experiment.fault.UndoRecord;
import dev.flushpoint.agent.proxy.ClusterApi;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.FlushScope;
import dev.flushpoint.dataplane.rules.Frontend;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A flush in the journal.
 *
 * @param mode null only in the stand-in for an unreadable journal
 * @param frontends for a flush of one Service, that Service's addresses
 * @param dumps each family's rules before the flush, as kube-proxy's tools print them
 */
@JsonTypeName("flush")
public record FlushUndo(
        ProxyInfo.@Nullable Mode mode,
        ProxyInfo.@Nullable Backend backend,
        FlushScope.Kind flush,
        Set<Frontend> frontends,
        Map<IpFamily, String> dumps)
        implements UndoRecord {
    FlushScope scope() {
        return new FlushScope(flush, frontends);
    }

    @Override
    public Restorer restorer(ProxyFinder finder, ClusterApi cluster) {
        return new FlushRestorer(this, finder, cluster, null);
    }
}
