package dev.flushpoint.agent.watch.reach;

import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.Frontend;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Probes each Service once a round, and tells which failures have lasted long enough to count. */
final class ProbeRounds {
    private static final int LEAST_ROUNDS = 3;
    private static final Duration LEAST_TIME = Duration.ofSeconds(4);

    /** A backend can stop before its endpoint is removed, and a loaded kube-proxy follows seconds later. */
    private static final Duration AFTER_A_CHANGE = Duration.ofSeconds(15);

    /** On a new node the routes and kube-proxy's first sync can come after the first pod. */
    private static final Duration BEFORE_FIRST_SUCCESS = Duration.ofSeconds(45);

    private final ReachabilityApi api;
    private final MeterRegistry metrics;
    private final MonotonicClock clock;
    private Map<Frontend, ProbeFailure> failures = Map.of();
    private final Map<Frontend, Long> answeredAt = new HashMap<>();

    ProbeRounds(ReachabilityApi api, MeterRegistry metrics, MonotonicClock clock) {
        this.api = api;
        this.metrics = metrics;
        this.clock = clock;
    }

    /** @param interval a Service that works is probed at most twice in this time, however fast the rounds come */
    void run(List<ProbedService> services, Probes probes, Duration interval) {
        Map<Frontend, ProbeFailure> now = new LinkedHashMap<>();
        for (ProbedService service : services) {
            Long last = answeredAt.get(service.frontend());
            if (last != null && !clock.elapsed(interval.dividedBy(2), last)) {
                continue;
            }
            Counter answered = counter(service, "answered");
            Counter failed = counter(service, "failed");
            ProbeFailure.probe(
                            service, probes, clock, probe -> (probe.result().failed() ? failed : answered).increment())
                    .ifPresentOrElse(
                            failure -> now.put(service.frontend(), failure.after(failures.get(service.frontend()))),
                            () -> answeredAt.put(service.frontend(), clock.now()));
        }
        failures = now;
    }

    /** Whether the Service has answered since the agent started. */
    boolean everAnswered(ProbedService service) {
        return answeredAt.containsKey(service.frontend());
    }

    Optional<Duration> sinceAnswer(ProbedService service) {
        return Optional.ofNullable(answeredAt.get(service.frontend())).map(clock::since);
    }

    private Counter counter(ProbedService service, String result) {
        return metrics.counter(
                "flushpoint.probes",
                "target",
                service.name(),
                "protocol",
                service.frontend().protocol().name(),
                "result",
                result);
    }

    boolean anyFailed() {
        return !failures.isEmpty();
    }

    /** The longest first. */
    List<ProbeFailure> lasting() {
        return failures.values().stream()
                .filter(failure ->
                        failure.rounds() >= LEAST_ROUNDS && clock.elapsed(patience(failure), failure.since()))
                .toList();
    }

    private Duration patience(ProbeFailure failure) {
        if (!everAnswered(failure.service())) {
            return BEFORE_FIRST_SUCCESS;
        }
        return api.changedWithin(AFTER_A_CHANGE, failure.service().name()) ? AFTER_A_CHANGE : LEAST_TIME;
    }

    /** Makes every failure count from the next round on. */
    void forget() {
        failures = Map.of();
    }
}
