package dev.flushpoint.agent.watch.drift;

import com.google.common.collect.Comparators;
import com.google.common.collect.Maps;
import com.google.common.collect.Range;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.ServiceCache;
import dev.flushpoint.agent.proxy.SyncStats;
import dev.flushpoint.agent.proxy.UnknownRules;
import dev.flushpoint.agent.watch.drift.DriftClassifier.Comparison;
import dev.flushpoint.agent.watch.drift.DriftClassifier.PendingDifference;
import dev.flushpoint.dataplane.copy.RuleCopy;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Difference;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.ProxySettings;
import dev.flushpoint.dataplane.rules.Reading;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Compares one kube-proxy's rules with the Service cache, check after check. It never waits for the API server. */
final class RuleChecker implements AutoCloseable {
    private static final Duration LONGEST_POLL_PAUSE = Duration.ofSeconds(10);

    final KubeProxy proxy;

    /** Null in the modes whose changes the kernel does not announce. Each check then runs kube-proxy's tools. */
    final @Nullable RuleCopy copy;

    private final ServiceCache api;
    private final RuleWriteLog writes;
    private final MonotonicClock clock;
    private final DriftClassifier classifier;
    private Map<IpFamily, Reading> readings = Map.of();
    private Map<IpFamily, Reading> good = Map.of();
    private DesiredRoutes wanted = new DesiredRoutes(Map.of(), Set.of(), List.of(), 0);
    private List<String> leftovers = List.of();
    private String fingerprint = "";
    private OptionalLong lostAt = OptionalLong.empty();
    private long seenAt;
    private long pollAt;
    private long readWholeAt;

    RuleChecker(KubeProxy proxy, ServiceCache api, RuleWriteLog writes, MonotonicClock clock) {
        this.proxy = proxy;
        this.api = api;
        this.writes = writes;
        this.clock = clock;
        pollAt = clock.now();
        readWholeAt = pollAt;
        classifier = new DriftClassifier(pollAt, writes.generation());
        copy = proxy.modes().copy(proxy.mode(), writes::changesUpTo, clock).orElse(null);
        writes.ownWritersAre(proxy.process().pid(), copy == null ? 0 : copy.port());
    }

    /** Whether state has changed of which the kernel sends no notification. */
    boolean changedSilently() {
        long start = clock.now();
        if (start - pollAt < 0) {
            return false;
        }
        String before = fingerprint;
        fingerprint = proxy.mode().fingerprint();
        pollAt = start
                + Comparators.min(clock.since(start).multipliedBy(50), LONGEST_POLL_PAUSE)
                        .toNanos();
        return !fingerprint.equals(before);
    }

    /** Brings the copy up to date for a {@link #check}. */
    void refresh() {
        if (copy != null) {
            if (clock.elapsed(CheckPace.LONGEST_ROUTINE, readWholeAt)) {
                readWholeAt = clock.now();
                copy.distrustNotifications();
            }
            copy.refresh();
        }
    }

    /** @param stats kube-proxy's metrics from before the check */
    void check(SyncStats stats) {
        long start = clock.now();
        long firstGeneration = writes.generation();
        RuleCopy.State state = copy == null ? null : copy.takeForCheck();
        wanted = api.table().orElseThrow();
        ProxySettings settings = proxy.settings();
        Map<IpFamily, Reading> now = new EnumMap<>(IpFamily.class);
        for (IpFamily family : stats.serving(wanted)) {
            Snapshot rules =
                    copy == null || state == null ? proxy.dataplane(family).read() : copy.snapshot(state, family);
            Reading before = readings.get(family);
            now.put(family, before == null ? Reading.of(rules, settings) : before.followedBy(rules, settings));
        }
        readings = now;
        boolean chainsLost =
                state != null && state.lostAt().isPresent() && !state.lostAt().equals(lostAt);
        lostAt = state == null ? lostAt : state.lostAt();
        seenAt = chainsLost ? lostAt.getAsLong() : state == null ? clock.now() : start;
        Range<Long> generations = state == null
                ? Range.closed(firstGeneration, Math.max(firstGeneration, writes.generation()))
                : Range.singleton(state.generation());
        Comparison comparison =
                new Comparison(Math.min(start, seenAt), seenAt, generations, chainsLost, tables(), differences(wanted));
        // If kube-proxy reports queued changes, allow it a whole sync period.
        classifier.update(comparison, api, stats.idle() ? proxy.reactionTime() : proxy.timerTime());
        if (findings().nothingLost()) {
            good = now;
            if (copy != null && state != null) {
                copy.verified(state, now);
            }
        }
    }

    private Map<IpFamily, KernelRoutes> tables() {
        return Maps.transformValues(readings, Reading::routes);
    }

    private Set<Difference> differences(DesiredRoutes table) {
        Set<Difference> found = new LinkedHashSet<>();
        tables().values().forEach(kernel -> found.addAll(table.differences(kernel)));
        leftovers.forEach(text -> found.add(new Difference(Difference.Kind.LEFTOVER, null, null, null, text)));
        return found;
    }

    Findings findings() {
        List<PendingDifference> confirmed = classifier.confirmed();
        boolean wiped = readings.values().stream().map(Reading::rules).anyMatch(Snapshot::wiped);
        return new Findings(
                confirmed.isEmpty() ? null : new ConfirmedDrift(confirmed, wanted, wiped),
                classifier.undecided(),
                classifier.overdue(),
                UnknownRules.in(tables().values(), wanted),
                seenAt);
    }

    /** The last reading in which no rule was lost. */
    Map<IpFamily, Reading> good() {
        return good;
    }

    /** The differences that are drift, unless the cache is stale. */
    List<PendingDifference> likely() {
        return classifier.likely();
    }

    /** A kube-proxy that has changes queued, or has just received some, may only be slow. It gets a whole period. */
    void confirmStalls(SyncStats stats) {
        Duration reaction = proxy.reactionTime();
        boolean busy = !stats.idle() || stats.promptedAfter(Instant.now().minus(reaction.multipliedBy(2)));
        classifier.confirmStalls(api, busy ? proxy.timerTime() : reaction);
    }

    /**
     * Rules that changed while kube-proxy made no sync were changed by someone else, whatever the API server would say.
     */
    void confirmIfProxyWasIdle(SyncStats stats) {
        Duration idle = stats.idleFor(Instant.now());
        classifier.confirm(pending -> stats.idle()
                && pending.kernelChanged().orElse(false)
                && idle.compareTo(clock.since(pending.inSyncAt())) > 0);
    }

    /**
     * The API server has said that the cache is current. The cache may have changed since those differences were seen.
     */
    void confirm(Set<Difference> asked) {
        Set<Difference> remaining = differences(api.table().orElseThrow());
        classifier.confirm(pending -> asked.contains(pending.difference()) && remaining.contains(pending.difference()));
    }

    /** Looks for another mode's rules, which takes several tools. Returns whether the next check will differ. */
    boolean lookForLeftovers(boolean due) {
        List<String> before = leftovers;
        leftovers = due || !before.isEmpty() ? proxy.modes().leftovers(proxy.mode(), readings.keySet()) : before;
        return !leftovers.equals(before);
    }

    @Override
    public void close() {
        if (copy != null) {
            copy.close();
        }
    }
}
