package dev.flushpoint.agent.drift;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Difference;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** One comparison of the kernel with the API. Its times are on the monotonic clock. */
record Comparison(long startedAt, long endedAt, Map<IpFamily, KernelRoutes> tables, Set<Difference> differences) {
    static Comparison of(
            long startedAt,
            Map<IpFamily, Snapshot> snapshots,
            DesiredRoutes api,
            List<String> leftovers,
            MonotonicClock clock) {
        Map<IpFamily, KernelRoutes> tables = new HashMap<>();
        Set<Difference> differences = new LinkedHashSet<>();
        snapshots.forEach((family, snapshot) -> tables.put(family, snapshot.table()));
        tables.values().forEach(table -> differences.addAll(api.differences(table)));
        leftovers.forEach(text -> differences.add(new Difference(Difference.Kind.LEFTOVER, null, null, null, text)));
        return new Comparison(startedAt, clock.now(), tables, differences);
    }
}
