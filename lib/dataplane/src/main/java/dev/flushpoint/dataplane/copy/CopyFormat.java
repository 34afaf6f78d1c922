package dev.flushpoint.dataplane.copy;

import dev.flushpoint.dataplane.rules.Dataplane;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.util.List;
import java.util.Map;

/** Where one mode keeps one family's rules, and how a copy of them becomes what its tools would list. */
public interface CopyFormat {
    Dataplane dataplane();

    List<TableLayout> layouts();

    /** @param tables by name */
    Snapshot snapshot(Map<String, CopiedTable> tables, ScratchNamespace scratch);
}
