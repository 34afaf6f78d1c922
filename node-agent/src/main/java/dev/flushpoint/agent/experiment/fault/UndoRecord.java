package dev.flushpoint.agent.experiment.fault;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.flushpoint.agent.proxy.ClusterApi;
import dev.flushpoint.agent.proxy.ProxyFinder;

/** All that a later agent needs to undo an injection. The journal stores it, so its JSON form must stay readable. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "fault")
public interface UndoRecord {
    Restorer restorer(ProxyFinder finder, ClusterApi cluster);
}
