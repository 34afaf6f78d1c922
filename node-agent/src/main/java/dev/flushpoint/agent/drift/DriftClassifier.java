package dev.flushpoint.agent.drift;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.repair.RepairCoordinator;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Difference;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.Route;
import java.time.Duration;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Tells drift from updates in flight. kube-proxy and the agent each hear of a change in their own time, so the kernel can be
 * behind the agent's copy of the API, or ahead of it.
 */
final class DriftClassifier {
    private static final int MOST_QUESTIONS = 2;

    private Map<Difference, PendingDifference> suspects = Map.of();
    private final Map<IpFamily, KernelRoutes> previous = new EnumMap<>(IpFamily.class);
    private long previousAt;
    private boolean overdue;

    DriftClassifier(long now) {
        previousAt = now;
    }

    /**
     * @param soundAt the start of the last reading without it
     * @param seenAt the first reading with it
     * @param kernelMoved whether it came with a change in the kernel that kube-proxy would not have made; empty if it was there from the first reading
     */
    record PendingDifference(
            Difference difference, long soundAt, long seenAt, Optional<Boolean> kernelMoved, boolean proven) {
        PendingDifference asProven() {
            return new PendingDifference(difference, soundAt, seenAt, kernelMoved, true);
        }

        Incident.Cause cause() {
            if (difference.kind() == Difference.Kind.LEFTOVER) {
                return Incident.Cause.LeftoverRules;
            }
            return kernelMoved.orElse(true) ? Incident.Cause.RulesLost : Incident.Cause.ProxyStalled;
        }
    }

    /** @param grace how long kube-proxy may take to write a change */
    void update(Comparison reading, ServiceCache api, Duration grace) {
        Map<Difference, PendingDifference> next = new LinkedHashMap<>();
        Map<Frontend, PendingDifference> broken = new HashMap<>();
        suspects.values().stream()
                .filter(suspect -> suspect.difference.frontend() != null)
                .forEach(suspect -> broken.put(suspect.difference.frontend(), suspect));
        for (Difference difference : reading.differences()) {
            Optional<Boolean> moved = moved(difference, reading);
            // Rules that were wrong and have not been touched are still wrong, whatever the API has come to want of
            // them.
            PendingDifference known =
                    suspects.getOrDefault(difference, moved.orElse(true) ? null : broken.get(difference.frontend()));
            next.put(
                    difference,
                    known != null
                            ? new PendingDifference(
                                    difference, known.soundAt, known.seenAt, known.kernelMoved, known.proven)
                            : new PendingDifference(
                                    difference,
                                    previousAt,
                                    reading.endedAt(),
                                    moved.orElse(true) && onlyBehind(difference, reading, api, grace)
                                            ? Optional.of(false)
                                            : moved,
                                    false));
        }
        Predicate<PendingDifference> quiet =
                suspect -> suspect.difference.service() != null && api.quietFor(suspect.difference.service(), grace);
        Predicate<PendingDifference> aged = suspect -> reading.endedAt() - suspect.seenAt >= 2 * grace.toNanos();
        // Age alone proves only that the kernel is behind. A kernel that moved may be right, and the agent's copy
        // stale.
        Predicate<PendingDifference> certain = suspect -> suspect.proven
                || neverInFlight(suspect, reading)
                || (api.following() && aged.test(suspect) && suspect.cause() != Incident.Cause.RulesLost);
        Predicate<PendingDifference> likely = quiet.or(aged);
        // If drift is confirmed for one Service, it is for all that have not changed lately. That saves a request for
        // each.
        boolean copyIsCurrent =
                (api.following() && next.values().stream().anyMatch(suspect -> neverInFlight(suspect, reading)))
                        || (api.following()
                                && next.values().stream()
                                        .filter(certain.negate().and(likely))
                                        .sorted(Comparator.comparing(suspect -> suspect.difference.service() == null))
                                        .limit(MOST_QUESTIONS)
                                        .anyMatch(suspect -> api.confirms(suspect.difference.service())));
        next.replaceAll((_, suspect) ->
                certain.test(suspect) || (copyIsCurrent && likely.test(suspect)) ? suspect.asProven() : suspect);
        overdue = next.values().stream().anyMatch(aged.and(suspect -> !suspect.proven));
        suspects = next;
        previous.putAll(reading.tables());
        previousAt = reading.startedAt();
    }

    /**
     * Whether the kernel has moved to an earlier state of the API, as when kube-proxy stops between two changes. kube-proxy
     * only moves forward, so that state must be later than the one that the previous reading found.
     */
    private boolean onlyBehind(Difference difference, Comparison reading, ServiceCache api, Duration grace) {
        Frontend frontend = difference.frontend();
        String service = difference.service();
        long since = previousAt - grace.toNanos();
        if (frontend == null || service == null || api.quietFor(service, Duration.ofNanos(reading.endedAt() - since))) {
            return false;
        }
        Function<KernelRoutes, Predicate<Map<Frontend, Route>>> fits = kernel ->
                wanted -> Route.accepts(wanted.get(frontend), kernel.routes().getOrDefault(frontend, Set.of()));
        KernelRoutes before = previous.get(frontend.family());
        return api.history(service, since).stream()
                .dropWhile(before == null ? _ -> false : fits.apply(before).negate())
                .anyMatch(fits.apply(requireNonNull(reading.tables().get(frontend.family()))));
    }

    /** No update takes a hook away, or the rules of every Service at once. */
    private boolean neverInFlight(PendingDifference suspect, Comparison reading) {
        KernelRoutes now = reading.tables().get(suspect.difference.family());
        KernelRoutes before = previous.get(suspect.difference.family());
        return suspect.kernelMoved.orElse(false)
                && now != null
                && before != null
                && (suspect.difference.kind() == Difference.Kind.HOOK
                        || (now.routes().isEmpty()
                                && reading.tables().values().stream()
                                        .allMatch(table -> table.routes().isEmpty())));
    }

    private Optional<Boolean> moved(Difference difference, Comparison reading) {
        KernelRoutes before = previous.get(difference.family());
        KernelRoutes now = reading.tables().get(difference.family());
        if (before == null || now == null) {
            return Optional.empty();
        }
        return Optional.of(difference.frontend() == null
                || !Objects.equals(
                        before.routes().get(difference.frontend()), now.routes().get(difference.frontend())));
    }

    List<PendingDifference> proven() {
        return suspects.values().stream().filter(PendingDifference::proven).toList();
    }

    /** Whether a difference has lasted too long to be an update in flight, and the API server has not confirmed it. */
    boolean overdue() {
        return overdue;
    }

    boolean undecided() {
        return suspects.values().stream().anyMatch(suspect -> !suspect.proven);
    }

    /** Whether a loss that this experiment does not explain is waiting to be proven. */
    boolean undecidedBeyond(RepairCoordinator.Experiment experiment) {
        return suspects.values().stream()
                .anyMatch(suspect -> !suspect.proven
                        && suspect.cause() == Incident.Cause.RulesLost
                        && !experiment.explains().test(suspect.cause(), suspect.difference));
    }

    /** Whether nothing may have been taken from the kernel, which makes the reading a good dump. */
    boolean nothingLost() {
        return suspects.values().stream().noneMatch(suspect -> suspect.cause() == Incident.Cause.RulesLost);
    }
}
