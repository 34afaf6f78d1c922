package dev.flushpoint.agent.fault;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.flushpoint.agent.fault.flush.FlushUndo;
import dev.flushpoint.agent.fault.outage.OutageUndo;
import dev.flushpoint.agent.fault.pressure.PressureUndo;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.repair.ClusterApi;

/** All that a later agent needs to undo an injection. It is stored in the journal, so its JSON form is a format. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "fault")
@JsonSubTypes({
    @JsonSubTypes.Type(value = FlushUndo.class, name = "flush"),
    @JsonSubTypes.Type(value = PressureUndo.class, name = "pressure"),
    @JsonSubTypes.Type(value = OutageUndo.class, name = "outage")
})
public interface UndoRecord {
    Restorer restorer(ProxyFinder finder, ClusterApi cluster);
}
