package dev.flushpoint.agent.watch.reach;

import dev.flushpoint.api.Condition.Status;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.node.Writer;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.Frontend;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Probes Services from a pod for as long as the agent runs, and decides what ServicesReachable says. */
public final class ReachabilityMonitor {
    private static final Logger LOG = Logger.getLogger(ReachabilityMonitor.class);
    private static final Duration SHORTEST_INTERVAL = Duration.ofSeconds(4);

    private static final Duration WHILE_DECIDING = Duration.ofMillis(1500);

    /** All nodes together make at most this many rounds a second, unless their probes fail. */
    private static final int CLUSTER_RATE = 100;

    /** How long the last result stands when nothing can be probed, as while a pod is replaced. */
    private static final Duration GAP = Duration.ofSeconds(15);

    private static final Duration LONGEST_RECHECK = Duration.ofMinutes(10);

    private final String node;
    private final ReachabilityApi api;
    private final KnownFaults known;
    private final MonotonicClock clock;
    private final ProbeRounds rounds;
    private final OutageRecorder outages;
    private ConditionUpdate condition = condition(Status.Unknown, Reason.NotChecked.name(), "The agent is starting.");
    private volatile @Nullable Instant checkedAt;
    private volatile boolean failing;
    private long observedAt;
    private @Nullable Cause wrongSetting;

    /** The failures that the condition explains, and when to look at them again. */
    private Set<Frontend> explained = Set.of();

    private long recheckAt;

    /** The faults that the agent knows of already. They have their own incidents, and need no trace. */
    public interface KnownFaults {
        Optional<String> experiment();

        /** Whether drift detection has found a Service's rules wrong. */
        boolean drifts(String service);

        /** Who last wrote a rule, if that was since the given time. */
        Optional<Writer> writerOf(String rule, OptionalLong since);
    }

    /** What the probes report in the NodeDataplane. */
    public record State(ConditionUpdate condition, List<Incident> incidents) {}

    public ReachabilityMonitor(
            String node,
            ReachabilityApi api,
            KnownFaults known,
            List<Incident> earlier,
            MeterRegistry metrics,
            MonotonicClock clock) {
        this.node = node;
        this.api = api;
        this.known = known;
        this.clock = clock;
        observedAt = clock.now();
        rounds = new ProbeRounds(api, metrics, clock);
        outages = new OutageRecorder(node, earlier, known::writerOf, metrics, clock);
    }

    public State state() {
        return new State(condition, outages.incidents().all());
    }

    /** Whether a probe failed in the last round. */
    public boolean failing() {
        return failing;
    }

    /** When the last round ended. */
    public Optional<Instant> checkedAt() {
        return Optional.ofNullable(checkedAt);
    }

    static Duration interval(int nodes) {
        return Collections.max(
                List.of(SHORTEST_INTERVAL, Duration.ofSeconds(nodes).dividedBy(CLUSTER_RATE)));
    }

    /** One round. Returns how long to wait before the next, which is negative if that is overdue. */
    public Duration runOnce() {
        long start = clock.now();
        try {
            Optional<Probes> probes = api.probes();
            Optional<List<ProbedService>> services = api.services();
            if (probes.isPresent() && services.isPresent()) {
                check(probes.get(), services.get());
            } else {
                rounds.forget();
                unobserved(
                        Reason.NotChecked,
                        probes.isEmpty()
                                ? "No flushpoint-watch-probe pod runs on this node, so nothing is probed. See that DaemonSet's Events."
                                : "The agent has yet to read the cluster's Services.");
            }
        } catch (RuntimeException e) {
            LOG.warnf("Could not probe: %s", e.toString());
            unobserved(Reason.NotChecked, "The probes could not be made: " + e.getMessage());
        }
        return period().minus(clock.since(start));
    }

    /** The time from the start of one round to the start of the next. */
    private Duration period() {
        if (condition.status() == Status.False) {
            // Only the failing probes are repeated this often, and those reach no backend.
            return Collections.max(List.of(WHILE_DECIDING, interval(api.nodes()).dividedBy(4)));
        }
        return checkedAt == null || (rounds.anyFailed() && explained.isEmpty())
                ? WHILE_DECIDING
                : interval(api.nodes());
    }

    private void check(Probes probes, List<ProbedService> ofAnyFamily) {
        List<ProbedService> services = ofAnyFamily.stream()
                .filter(service -> probes.families().contains(service.frontend().family()))
                .toList();
        List<ProbedService> served = services.stream()
                .filter(service -> !service.backends().isEmpty())
                .toList();
        rounds.run(served, probes, interval(api.nodes()));
        checkedAt = Instant.now();
        failing = rounds.anyFailed();
        Cause setting = services.stream()
                .flatMap(service -> probes.wrongSetting(service.frontend().family()).stream())
                .findFirst()
                .orElse(null);
        boolean restored = wrongSetting != null && setting == null;
        wrongSetting = setting;
        if (setting != null) {
            String message = "Pods on %s cannot reach a Service's backends on the same node: %s."
                    .formatted(node, setting.what());
            cutOff(Explanation.cutOff(message, setting), List.of(), clock.now());
            explained = Set.of();
        } else if (!rounds.anyFailed()) {
            allAnswered(services, served, restored);
        } else if (!rounds.lasting().isEmpty()) {
            explain(rounds.lasting(), probes);
        }
    }

    private void allAnswered(List<ProbedService> services, List<ProbedService> served, boolean settingRestored) {
        explained = Set.of();
        if ((!served.isEmpty() && served.size() == services.size()) || settingRestored) {
            outages.end(settingRestored);
        }
        Optional<String> unprobeable = api.unprobeable();
        if (unprobeable.isPresent() || services.isEmpty()) {
            unobserved(
                    Reason.NotChecked,
                    unprobeable.orElse("The pod has no address in the family of the Services to probe."));
        } else if (served.size() < services.size()) {
            String empty =
                    names(services.stream().filter(service -> service.backends().isEmpty()));
            unobserved(
                    Reason.BackendsDown, "No ready backend is listed for %s, so it cannot be probed.".formatted(empty));
        } else {
            String where = served.stream().allMatch(service -> service.remote().isEmpty())
                    ? " All their backends are on this node, so the way to other nodes is not tried."
                    : "";
            observed(
                    Status.True,
                    Reason.Reachable.name(),
                    "A pod on this node reaches %s.%s".formatted(names(served.stream()), where));
        }
    }

    private void explain(List<ProbeFailure> failures, Probes probes) {
        Set<Frontend> failed =
                failures.stream().map(failure -> failure.service().frontend()).collect(Collectors.toSet());
        boolean traced =
                condition.status() == Status.False && outages.incidents().open().isPresent();
        boolean stillExplained = traced
                ? !Collections.disjoint(explained, failed) && outages.undoer().isEmpty()
                : explained.containsAll(failed);
        if ((!traced && explainedByKnownFault(failures)) || (stillExplained && clock.now() - recheckAt < 0)) {
            return;
        }
        long since = failures.stream().mapToLong(ProbeFailure::since).min().orElseThrow();
        // Every other node has had two rounds by then, and has waited out a change of the backends.
        Duration peersKnow = interval(api.nodes()).multipliedBy(2).plus(GAP).plus(SHORTEST_INTERVAL);
        Explanation found = null;
        for (ProbeFailure failure : failures) {
            Explanation why =
                    explain(failure, probes, clock.elapsed(peersKnow, since)).orElse(null);
            if (why != null && why.isCutOff()) {
                cutOff(
                        why,
                        failures.stream()
                                .map(each -> each.service().name())
                                .distinct()
                                .toList(),
                        since);
                explained = Set.of(failure.service().frontend());
                recheckAt = clock.now() + LONGEST_RECHECK.toNanos();
                return;
            }
            found = found == null ? why : found;
        }
        if (found == null) {
            rounds.forget();
            return;
        }

        observed(Status.Unknown, found.reason(), found.message());
        explained = failed;
        Duration lasted = clock.since(since);
        recheckAt = lasted.compareTo(peersKnow) < 0
                ? since + peersKnow.toNanos()
                : clock.now() + Math.min(lasted.toNanos(), LONGEST_RECHECK.toNanos());
    }

    private Optional<Explanation> explain(ProbeFailure failure, Probes probes, boolean askPeers) {
        boolean neverWorked = !rounds.everAnswered(failure.service())
                && outages.incidents().open().isEmpty();
        try {
            return new FailureExplainer(node, api, probes, failure, rounds.sinceAnswer(failure.service()))
                    .explain(askPeers, neverWorked);
        } catch (RuntimeException e) {
            LOG.warnf(e, "Could not find out why the probes of %s fail", failure.service());
            return Optional.of(Explanation.unknown(
                    Reason.NotChecked,
                    "Probes of %s fail, and the agent could not find out why: %s"
                            .formatted(failure.service(), e.getMessage())));
        }
    }

    private boolean explainedByKnownFault(List<ProbeFailure> failures) {
        Optional<String> experiment = known.experiment();
        if (experiment.isEmpty()
                && !failures.stream()
                        .allMatch(failure -> known.drifts(failure.service().name()))) {
            return false;
        }
        outages.began(failures.getFirst().since(), experiment.isPresent());
        explained = Set.of();
        observed(
                Status.False,
                Explanation.CUT_OFF,
                "Pods on %s cannot reach %s. %s"
                        .formatted(
                                node,
                                names(failures.stream().map(ProbeFailure::service)),
                                experiment
                                        .map("This is the Flushpoint experiment %s."::formatted)
                                        .orElse("The node's rules are not as they should be: see RulesInSync.")));
        return true;
    }

    private void cutOff(Explanation why, List<String> services, long since) {
        observed(Status.False, why.reason(), outages.open(why, services, since).describe());
    }

    private void observed(Status status, String reason, String message) {
        observedAt = clock.now();
        condition = condition(status, reason, message);
    }

    /** A short gap in the probes does not change a condition that is True. */
    private void unobserved(Reason reason, String message) {
        explained = Set.of();
        if (condition.status() != Status.True
                || clock.elapsed(interval(api.nodes()).plus(GAP), observedAt)) {
            condition = condition(Status.Unknown, reason.name(), message);
        }
    }

    private static String names(Stream<ProbedService> services) {
        return services.map(ProbedService::name).distinct().collect(Collectors.joining(" and "));
    }

    private static ConditionUpdate condition(Status status, String reason, String message) {
        return new ConditionUpdate(ConditionType.ServicesReachable, status, reason, message);
    }
}
