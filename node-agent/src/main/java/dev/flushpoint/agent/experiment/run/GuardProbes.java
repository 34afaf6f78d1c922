package dev.flushpoint.agent.experiment.run;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.probe.Attempt;
import dev.flushpoint.agent.probe.MarkedFlow;
import dev.flushpoint.agent.probe.Outcome;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.probe.Schedule;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.GuardService;
import dev.flushpoint.api.ProbeSettings;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Probes the ClusterIPs of the Services in abortIfDown, and evaluates them without the API server. */
final class GuardProbes implements AutoCloseable {
    private static final ProbeSettings SETTINGS = new ProbeSettings("100ms", null, null);

    private final Map<GuardService, Prober> probers = new LinkedHashMap<>();
    private final MonotonicClock clock;

    GuardProbes(Map<GuardService, List<ProbePath>> paths, Duration lifetime, MonotonicClock clock) {
        this.clock = clock;
        paths.forEach((guard, own) -> probers.put(
                guard, new Prober(own.stream().map(GuardProbes::asItWorksNow).toList(), SETTINGS, null, lifetime)));
    }

    /**
     * An untranslated answer counts only if it came before the fault too. Otherwise a host process gives it by chance.
     */
    private static ProbePath asItWorksNow(ProbePath path) {
        // A process on the node has answered by the time that connect returns.
        Attempt attempt = Prober.send(
                        null,
                        MarkedFlow.throughRules(path.target().get(), Set.of()),
                        Schedule.once(Duration.ofMillis(20)))
                .getLast();
        return attempt.outcome() == Outcome.SUCCESS && attempt.backend().isEmpty() ? path.asAnsweredLocally() : path;
    }

    /** @throws Refusal unless each guard has been seen to work */
    void requireUp() {
        probers.forEach((guard, prober) -> {
            long now = clock.now();
            if (!clock.until(Duration.ofSeconds(2), () -> prober.allUpAt(now))) {
                prober.check();
                throw new Refusal(
                        Reason.BaselineUnhealthy,
                        "The guard Service %s is down before the fault. Fix it, or remove it from spec.abortIfDown."
                                .formatted(guard.ref().qualifiedName()));
            }
        });
    }

    /** Why the fault must end now, if it must. */
    Optional<Termination> tripped() {
        probers.values().forEach(Prober::requireRunning);
        return probers.entrySet().stream()
                .filter(entry -> entry.getValue().downFor(entry.getKey().patienceOrDefault()))
                .map(Map.Entry::getKey)
                .findFirst()
                .map(guard -> Termination.of(
                        Termination.Kind.Aborted,
                        Reason.GuardDown,
                        "Stopped because the guard Service %s was down for %s."
                                .formatted(guard.ref().qualifiedName(), Durations.format(guard.patienceOrDefault()))));
    }

    @Override
    public void close() {
        probers.values().forEach(Prober::close);
    }
}
