package dev.flushpoint.agent.watch.repair;

import dev.flushpoint.dataplane.copy.RuleCopy;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.StaleFlows;
import java.util.EnumMap;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Supplier;

/**
 * Puts lost chains back from the copy of the rules. It starts no tool, and asks neither kube-proxy nor the API server.
 */
final class ChainRestorer {
    /** Each other transaction on the node, in any table, makes one try fail. */
    private static final int MOST_OVERTAKEN = 100;

    private final RuleCopy copy;
    private final Supplier<DesiredRoutes> api;
    private final Runnable onWrite;
    private final Map<IpFamily, Set<Frontend>> inUse = new EnumMap<>(IpFamily.class);

    /** @param onWrite called after each transaction */
    ChainRestorer(RuleCopy copy, Supplier<DesiredRoutes> api, Runnable onWrite) {
        this.copy = copy;
        this.api = api;
        this.onWrite = onWrite;
    }

    /** Goes on until nothing is left that may be put back, or until the rules are lost again. */
    void restore() {
        OptionalLong loss = OptionalLong.empty();
        boolean wrote = false;
        for (int overtaken = 0; !wrote || copy.refresh().lostAt().equals(loss); ) {
            RuleCopy.Step step = copy.restoreSome(
                    api.get(), family -> inUse.computeIfAbsent(family, _ -> FrontendsInUse.find(family, api.get())));
            if (step == RuleCopy.Step.NOTHING_LEFT) {
                break;
            } else if (step == RuleCopy.Step.WROTE) {
                onWrite.run();
                if (!wrote) {
                    loss = copy.latest().lostAt();
                    inUse.forEach(StaleFlows::delete);
                }
                wrote = true;
            } else if (++overtaken == MOST_OVERTAKEN) {
                throw new SystemException("another program keeps changing the rules");
            }
        }
        if (wrote) {
            Set<Frontend> served = api.get().served();
            served.stream().map(Frontend::family).distinct().forEach(family -> StaleFlows.delete(family, served));
        }
    }
}
