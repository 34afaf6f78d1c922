package dev.flushpoint.agent.repair;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.Poll;
import dev.flushpoint.agent.dataplane.ApiTable;
import dev.flushpoint.agent.dataplane.Scope;
import dev.flushpoint.agent.dataplane.ServiceTable;
import dev.flushpoint.agent.dataplane.Snapshot;
import dev.flushpoint.agent.fault.Cluster;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.flush.FlushKind;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.jboss.logging.Logger;

/** The automatic repair: puts lost rules back from the last good dump, and has kube-proxy write them all again. */
public final class Repairer {
    private static final Logger LOG = Logger.getLogger(Repairer.class);

    private static final int RESYNC_TRIES = 4;

    private final Interlock interlock;
    private final Cluster cluster;
    private final Counter repairs;
    private final Counter failures;
    private final BackOff backOff = new BackOff();
    private final Map<Family, String> good = new EnumMap<>(Family.class);

    public Repairer(Interlock interlock, Cluster cluster, MeterRegistry metrics) {
        this.interlock = interlock;
        this.cluster = cluster;
        repairs = metrics.counter("flushpoint.repairs");
        failures = metrics.counter("flushpoint.repair.failures");
    }

    public void remember(Map<Family, Snapshot> snapshots) {
        if (interlock.repairIsOn()) {
            snapshots.forEach((family, snapshot) -> good.put(family, snapshot.text()));
        }
    }

    /** Another kube-proxy may use another mode. */
    public void forget() {
        good.clear();
    }

    public boolean due(long lostAt) {
        return interlock.repairIsOn() && backOff.allows(lostAt, System.nanoTime());
    }

    /** Returns whether it acted. */
    public boolean repair(KubeProxy proxy, ApiTable api, Set<Family> damaged, long lostAt) {
        boolean acted = interlock.repair(
                () -> damaged.stream()
                        .filter(good::containsKey)
                        .forEach(family -> attempt("put the rules back", () -> putBack(proxy, api, family))),
                () -> resync(new Resync(proxy, cluster, damaged)));
        if (acted) {
            backOff.repaired(lostAt, System.nanoTime());
            repairs.increment();
        }
        return acted;
    }

    /** A dump that the API has moved on from must not overwrite what kube-proxy has written since. It only fills the gaps. */
    private void putBack(KubeProxy proxy, ApiTable api, Family family) {
        Snapshot dump = proxy.dataplane(family).load(requireNonNull(good.get(family)));
        ServiceTable table = dump.table();
        if (api.differences(table).isEmpty()) {
            dump.restore().apply();
        } else {
            dump.repair(Scope.of(
                            proxy.info().mode() == ProxyInfo.Mode.nftables ? FlushKind.Rules : FlushKind.Everything))
                    .applyAllItCan();
        }
        StaleFlows.delete(table);
    }

    /** Nodes that repair at the same time share one lever, and can undo each other's pull. */
    private void resync(Resync resync) {
        for (int tries = 1;
                !attempt("make kube-proxy resync", resync::force)
                        && tries < RESYNC_TRIES
                        && resync.proxy().process().alive();
                tries++) {
            Poll.sleep(Duration.ofMillis(ThreadLocalRandom.current().nextLong(5_000L * tries)));
        }
    }

    private boolean attempt(String what, Runnable step) {
        try {
            step.run();
            return true;
        } catch (RuntimeException e) {
            failures.increment();
            LOG.warnf("The repair could not %s: %s", what, e.getMessage());
            return false;
        }
    }
}
