package dev.flushpoint.agent.watch.drift;

import dev.flushpoint.agent.RepairCoordinator;
import dev.flushpoint.agent.watch.drift.DriftClassifier.PendingDifference;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.node.Writer;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Difference;
import dev.flushpoint.dataplane.rules.Route;
import dev.flushpoint.dataplane.rules.RuleChange;
import dev.flushpoint.results.healing.HealingModel;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The confirmed differences of one comparison, and the incident that reports them. */
record ConfirmedDrift(List<PendingDifference> differences, DesiredRoutes api, boolean wiped) {
    private static final int SERVICES_NAMED = 10;

    /** The part of the drift that this experiment's fault does not explain. */
    Optional<ConfirmedDrift> beyond(RepairCoordinator.Experiment experiment) {
        List<PendingDifference> unexplained = differences.stream()
                .filter(pending -> !experiment.explains().test(pending.cause(), pending.difference()))
                .toList();
        return unexplained.isEmpty() ? Optional.empty() : Optional.of(new ConfirmedDrift(unexplained, api, wiped));
    }

    String summary() {
        return Difference.summarize(causing().map(PendingDifference::difference).toList());
    }

    /** Every difference, the worst first. */
    List<String> lines() {
        return Difference.texts(
                        differences.stream().map(PendingDifference::difference).toList())
                .toList();
    }

    Incident.Cause cause() {
        return differences.stream()
                .map(PendingDifference::cause)
                .min(Comparator.naturalOrder())
                .orElseThrow();
    }

    private Stream<PendingDifference> causing() {
        Incident.Cause cause = cause();
        return differences.stream().filter(pending -> pending.cause() == cause);
    }

    /** The earliest difference of the most severe kind. */
    PendingDifference first() {
        return causing()
                .min(Comparator.comparing((PendingDifference pending) ->
                                pending.difference().kind())
                        .thenComparingLong(PendingDifference::seenAt))
                .orElseThrow();
    }

    Set<IpFamily> families() {
        return causing()
                .flatMap(pending -> Stream.ofNullable(pending.difference().family()))
                .collect(Collectors.toSet());
    }

    boolean has(Difference.Kind kind) {
        return differences.stream().anyMatch(pending -> pending.difference().kind() == kind);
    }

    NavigableSet<String> services() {
        Set<IpFamily> unhooked = differences.stream()
                .map(PendingDifference::difference)
                .filter(Difference::cutsEveryService)
                .map(Difference::family)
                .collect(Collectors.toSet());
        NavigableSet<String> services = new TreeSet<>();
        differences.stream()
                .flatMap(pending -> Stream.ofNullable(pending.difference().service()))
                .forEach(services::add);
        api.routes().forEach((frontend, route) -> {
            if (unhooked.contains(frontend.family()) && !route.allowed().isEmpty()) {
                services.add(route.service());
            }
        });
        return services;
    }

    /** A Service by which to ask whether the cache is current. Any will do, and an affected one is best. */
    @Nullable
    String anyService() {
        return Stream.concat(services().stream(), api.routes().values().stream().map(Route::service))
                .findFirst()
                .orElse(null);
    }

    /** The kind of flush that resembles this drift, used to predict when kube-proxy will repair the drift. */
    private FlushKind equivalentFlush() {
        if (wiped) {
            return FlushKind.Everything;
        }
        return has(Difference.Kind.HOOK) || has(Difference.Kind.BACKEND) || has(Difference.Kind.OPTION)
                ? FlushKind.Rules
                : FlushKind.Service;
    }

    Incident incident(
            ProxyInfo proxy,
            @Nullable Writer writer,
            @Nullable String experiment,
            OtherOwners others,
            MonotonicClock clock) {
        NavigableSet<String> services = services();
        String found = summary();
        String message = switch (cause()) {
            case RulesLost ->
                "Service rules were lost or changed, which hits %s: %s."
                        .formatted(RuleChange.count(services.size(), "Service"), found);
            case ProxyStalled ->
                "kube-proxy has stopped following the API: %s. Read its log, and restart it.".formatted(found);
            case LeftoverRules ->
                "%s runs here, but %s, whose stale rules can take traffic. Remove them, or reboot the node."
                        .formatted(proxy.describe(), found);
            case Unreachable -> throw new IllegalStateException("No difference has this cause");
        };
        Instant seenAt = Instant.now().minus(clock.since(first().seenAt()));
        String startedAt = seenAt.truncatedTo(ChronoUnit.MILLIS).toString();
        List<String> named = services.stream().limit(SERVICES_NAMED).toList();
        Prediction healing = cause() == Incident.Cause.RulesLost
                ? HealingModel.predict(proxy, api.endpoints(), equivalentFlush())
                : null;
        List<String> details = Text.first(SERVICES_NAMED, lines());
        return new Incident(
                cause(),
                startedAt,
                message + others.describe(),
                services.size(),
                named,
                healing,
                writer,
                experiment,
                null,
                null,
                null,
                others.remedy().orElse(null),
                details,
                null,
                others.names());
    }
}
