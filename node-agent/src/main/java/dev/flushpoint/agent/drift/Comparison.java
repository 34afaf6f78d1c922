package dev.flushpoint.agent.drift;

import dev.flushpoint.agent.dataplane.DesiredRoutes;
import dev.flushpoint.agent.dataplane.Difference;
import dev.flushpoint.agent.dataplane.KernelRoutes;
import dev.flushpoint.agent.dataplane.Snapshot;
import dev.flushpoint.api.Family;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** One comparison of the kernel with the API. Its times are on the monotonic clock. */
record Comparison(long startedAt, long endedAt, Map<Family, KernelRoutes> tables, Set<Difference> differences) {
    static Comparison of(long startedAt, Map<Family, Snapshot> snapshots, DesiredRoutes api, List<String> leftovers) {
        Map<Family, KernelRoutes> tables = new HashMap<>();
        Set<Difference> differences = new LinkedHashSet<>();
        snapshots.forEach((family, snapshot) -> tables.put(family, snapshot.table()));
        tables.values().forEach(table -> differences.addAll(api.differences(table)));
        leftovers.forEach(text -> differences.add(new Difference(Difference.Kind.LEFTOVER, null, null, null, text)));
        return new Comparison(startedAt, System.nanoTime(), tables, differences);
    }
}
