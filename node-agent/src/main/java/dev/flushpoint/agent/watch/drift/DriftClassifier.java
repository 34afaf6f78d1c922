package dev.flushpoint.agent.watch.drift;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Suppliers;
import com.google.common.collect.Range;
import dev.flushpoint.agent.proxy.ServiceCache;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Difference;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.Route;
import java.time.Duration;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Distinguishes drift from updates in flight. kube-proxy and the agent receive a change at different times, so the
 * kernel can be behind the agent's Service cache, or ahead of it.
 */
final class DriftClassifier {

    private Map<Difference, PendingDifference> differences = new LinkedHashMap<>();
    private final Map<IpFamily, KernelRoutes> previous = new EnumMap<>(IpFamily.class);
    private long previousAt;
    private long previousEnd;
    private long previousGeneration;

    /** The undecided differences that only a stale cache could still explain. */
    private Set<Difference> likely = Set.of();

    /** Holds for a difference that has lasted too long to be an update in flight. */
    private Predicate<PendingDifference> old = _ -> false;

    DriftClassifier(long now, long generation) {
        previousAt = now;
        previousGeneration = generation;
    }

    /**
     * @param inSyncAt the start of the last comparison without this difference
     * @param seenAt the end of the first comparison with this difference
     * @param transactions the nftables transactions in between
     * @param kernelChanged whether the difference came with a kernel change that kube-proxy would not have made; empty
     *     if the first comparison already had the difference
     */
    record PendingDifference(
            Difference difference,
            long inSyncAt,
            long seenAt,
            Range<Long> transactions,
            Optional<Boolean> kernelChanged,
            boolean confirmed) {
        PendingDifference with(Difference now, boolean certain) {
            return new PendingDifference(now, inSyncAt, seenAt, transactions, kernelChanged, certain);
        }

        /** As a part of a loss that hides whether the rules of its Service had been written. */
        PendingDifference ofUnknownOrigin() {
            return new PendingDifference(difference, inSyncAt, seenAt, transactions, Optional.empty(), confirmed);
        }

        Incident.Cause cause() {
            if (difference.kind() == Difference.Kind.LEFTOVER) {
                return Incident.Cause.LeftoverRules;
            }
            return kernelChanged.orElse(true) ? Incident.Cause.RulesLost : Incident.Cause.ProxyStalled;
        }
    }

    /**
     * One comparison of the kernel with the API. Its times are on the monotonic clock.
     *
     * @param generations the latest nftables transactions at its start and at its end
     * @param chainsLost whether chains have just been emptied that kube-proxy would not have emptied
     */
    record Comparison(
            long startedAt,
            long endedAt,
            Range<Long> generations,
            boolean chainsLost,
            Map<IpFamily, KernelRoutes> tables,
            Set<Difference> differences) {}

    /**
     * Makes no request. A difference that needs the API server's word is left for {@link #confirm}.
     *
     * @param grace how long kube-proxy may take to write a change
     */
    void update(Comparison comparison, ServiceCache api, Duration grace) {
        Map<Difference, PendingDifference> next = carryOver(comparison, api, grace);
        Predicate<PendingDifference> certain = pending -> neverInFlight(pending, comparison);
        if (next.values().stream().anyMatch(certain.and(pending -> pending.difference.cutsEveryService()))) {
            next.replaceAll(
                    (_, pending) -> pending.seenAt == comparison.endedAt() && !pending.kernelChanged.orElse(true)
                            ? pending.ofUnknownOrigin()
                            : pending);
        }
        previousAt = comparison.startedAt();
        previousEnd = comparison.endedAt();
        Predicate<PendingDifference> quiet = quiet(api, grace);
        old = old(grace);
        boolean certainLoss = api.following() && next.values().stream().anyMatch(certain);
        next.replaceAll((difference, pending) ->
                certain.test(pending) || (certainLoss && quiet.or(old).test(pending))
                        ? pending.with(difference, true)
                        : pending);
        differences = next;
        likely = undecided().stream()
                .filter(quiet.or(old))
                .map(PendingDifference::difference)
                .collect(Collectors.toSet());
        previous.putAll(comparison.tables());
        previousGeneration = comparison.generations().lowerEndpoint();
    }

    /**
     * Weighs the {@link #likely} missed updates again, and confirms the old ones. Age alone does not confirm lost
     * rules, where the cache may be the stale side.
     *
     * @param grace how long kube-proxy may take to write a change, going by what it is doing now
     */
    void confirmStalls(ServiceCache api, Duration grace) {
        Predicate<PendingDifference> lost = pending -> pending.cause() == Incident.Cause.RulesLost;
        old = old.and(lost.or(old(grace)));
        likely = likely().stream()
                .filter(lost.or(quiet(api, grace)).or(old))
                .map(PendingDifference::difference)
                .collect(Collectors.toSet());
        if (api.following()) {
            confirm(old.and(lost.negate()));
        }
    }

    /** Holds if the Service had not changed for that long when the rules were last read. */
    private Predicate<PendingDifference> quiet(ServiceCache api, Duration grace) {
        Set<String> changed = api.changedSince(previousAt - grace.toNanos());
        return pending -> pending.difference.service() != null && !changed.contains(pending.difference.service());
    }

    private Predicate<PendingDifference> old(Duration grace) {
        return pending -> previousEnd - pending.seenAt >= 2 * grace.toNanos();
    }

    private Map<Difference, PendingDifference> carryOver(Comparison comparison, ServiceCache api, Duration grace) {
        Map<Difference, PendingDifference> next = new LinkedHashMap<>();
        Map<Frontend, PendingDifference> broken = new HashMap<>();
        differences.values().stream()
                .filter(pending -> pending.difference.frontend() != null)
                .forEach(pending -> broken.put(pending.difference.frontend(), pending));
        Range<Long> transactions = Range.openClosed(
                previousGeneration,
                Math.max(previousGeneration, comparison.generations().upperEndpoint()));
        Predicate<Difference> mayHaveEnded = mayHaveEnded(comparison, api);
        long since = previousAt - grace.toNanos();
        Set<String> changed = api.changedSince(since);
        for (Difference difference : comparison.differences()) {
            Optional<Boolean> moved = moved(difference, comparison);
            // Wrong rules that have not been touched stay the same drift, even if the desired routes have changed.
            PendingDifference known =
                    differences.getOrDefault(difference, moved.orElse(true) ? null : broken.get(difference.frontend()));
            if (known != null && (known.confirmed || !mayHaveEnded.test(difference))) {
                next.put(difference, known.with(difference, known.confirmed));
            } else {
                String service = difference.service();
                boolean behind = moved.orElse(true)
                        && service != null
                        && changed.contains(service)
                        && onlyBehind(difference, comparison, api.history(service, since));
                next.put(
                        difference,
                        new PendingDifference(
                                difference,
                                previousAt,
                                comparison.endedAt(),
                                transactions,
                                behind ? Optional.of(false) : moved,
                                false));
            }
        }
        return next;
    }

    /**
     * Holds if the API has called for the rules that the kernel now has at some time since the previous comparison.
     * Comparisons can be half a minute apart, and two of them may each have met another update in flight.
     */
    private Predicate<Difference> mayHaveEnded(Comparison comparison, ServiceCache api) {
        Set<String> changed = api.changedSince(previousAt);
        Function<String, Stream<Map<Frontend, Route>>> states =
                service -> api.history(service, previousAt).stream().flatMap(List::stream);
        Supplier<Set<Frontend>> claimed = Suppliers.memoize(() -> changed.stream()
                .flatMap(states)
                .flatMap(wanted -> wanted.keySet().stream())
                .collect(Collectors.toSet()));
        return difference -> {
            Frontend frontend = difference.frontend();
            String service = difference.service();
            if (frontend == null) {
                return false;
            }
            return service == null
                    ? claimed.get().contains(frontend)
                    : changed.contains(service)
                            && states.apply(service)
                                    .anyMatch(fits(
                                            frontend,
                                            requireNonNull(comparison.tables().get(frontend.family()))));
        };
    }

    private static Predicate<Map<Frontend, Route>> fits(Frontend frontend, KernelRoutes kernel) {
        return wanted -> Route.accepts(wanted.get(frontend), frontend, kernel);
    }

    /** The undecided differences that are drift, unless the agent's cache is stale. */
    List<PendingDifference> likely() {
        return undecided().stream()
                .filter(pending -> likely.contains(pending.difference))
                .toList();
    }

    /** Confirms those of the {@link #likely} differences for which that holds. */
    void confirm(Predicate<PendingDifference> which) {
        likely().stream()
                .filter(which)
                .forEach(pending -> differences.put(pending.difference, pending.with(pending.difference, true)));
    }

    /**
     * Whether the kernel now matches a past state of the API, as when kube-proxy stops between two changes. kube-proxy
     * only moves forward, so that state must be newer than the state at the previous comparison.
     */
    private boolean onlyBehind(Difference difference, Comparison comparison, List<List<Map<Frontend, Route>>> history) {
        Frontend frontend = difference.frontend();
        if (frontend == null) {
            return false;
        }
        KernelRoutes before = previous.get(frontend.family());
        Predicate<Map<Frontend, Route>> fitsBefore = before == null ? _ -> true : fits(frontend, before);
        Predicate<Map<Frontend, Route>> fitsNow =
                fits(frontend, requireNonNull(comparison.tables().get(frontend.family())));
        long firstColumn = Long.MAX_VALUE;
        for (List<Map<Frontend, Route>> row : history) {
            firstColumn = Math.min(
                    firstColumn, row.stream().takeWhile(fitsBefore.negate()).count());
            if (row.stream().skip(firstColumn).anyMatch(fitsNow)) {
                return true;
            }
        }
        return false;
    }

    /**
     * No Service update removes a hook, a rule that all Services share, a chain that is in use, or the rules of every
     * Service at once.
     */
    private boolean neverInFlight(PendingDifference pending, Comparison comparison) {
        KernelRoutes now = comparison.tables().get(pending.difference.family());
        KernelRoutes before = previous.get(pending.difference.family());
        if (!pending.kernelChanged.orElse(false) || now == null || before == null) {
            return false;
        }
        return pending.difference.frontend() == null
                || (comparison.chainsLost() && pending.seenAt == comparison.endedAt())
                || comparison.tables().values().stream()
                        .allMatch(table -> table.routes().isEmpty());
    }

    private Optional<Boolean> moved(Difference difference, Comparison comparison) {
        KernelRoutes before = previous.get(difference.family());
        KernelRoutes now = comparison.tables().get(difference.family());
        if (before == null || now == null) {
            return Optional.empty();
        }
        return Optional.of(difference.frontend() == null
                || !before.at(difference.frontend()).equals(now.at(difference.frontend())));
    }

    List<PendingDifference> confirmed() {
        return differences.values().stream()
                .filter(PendingDifference::confirmed)
                .toList();
    }

    /** Whether a difference has lasted too long to be an update in flight, and the API server has not confirmed it. */
    boolean overdue() {
        return undecided().stream().anyMatch(old);
    }

    List<PendingDifference> undecided() {
        return differences.values().stream()
                .filter(pending -> !pending.confirmed)
                .toList();
    }
}
