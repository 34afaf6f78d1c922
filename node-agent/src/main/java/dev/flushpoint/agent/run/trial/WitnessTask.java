package dev.flushpoint.agent.run.trial;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.run.order.AbortSignal;
import dev.flushpoint.agent.run.order.PeerRun;
import dev.flushpoint.agent.run.order.RunStatusReporter;
import dev.flushpoint.agent.run.preflight.Preflight;
import dev.flushpoint.agent.watch.ServiceChangeTracker;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.api.run.TimelineEvent;
import dev.flushpoint.api.run.WitnessRunSpec;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** The run of an untouched node that probes while another is under fault. It changes nothing, so it has no journal. */
public final class WitnessTask {
    private final NodeRunSpec order;
    private final WitnessRunSpec watched;
    private final PeerRun target;
    private final RunStatusReporter report;
    private final AbortSignal stop;

    public WitnessTask(NodeRunSpec order, PeerRun target, RunStatusReporter report, AbortSignal stop) {
        this.order = order;
        this.watched = requireNonNull(order.witnessOf());
        this.target = target;
        this.report = report;
        this.stop = stop;
    }

    public Termination carryOut(Preflight preflight) {
        try (ServiceChangeTracker watch = preflight.cluster().watch(order)) {
            List<ProbePath> paths = preflight.witnessPaths(watch, order, watched.node());
            report.claim(
                    ConditionType.Accepted,
                    Condition.Status.True,
                    Reason.PreflightPassed,
                    "%s is the witness for %s.".formatted(order.node(), watched.node()));
            NodeRunStatus planned = target.await(Duration.ofMinutes(2), stop::check, seen -> seen.plannedMillis() > 0)
                    .orElse(NodeRunStatus.UNCLAIMED);
            Duration longest = Duration.ofMillis(planned.plannedMillis());
            report.update(status -> status.planned(longest, null));
            int trial = 0;
            while (longest.isPositive() && trial(trial, paths, longest)) {
                trial++;
            }
        }
        return Termination.of(Termination.Kind.Measured, Reason.NothingTouched, "The witnessed run has ended.");
    }

    /** False if the other run ended instead. */
    private boolean trial(int trial, List<ProbePath> paths, Duration longest) {
        try (Prober prober = new Prober(paths, order.probesOrDefault(), null, longest)) {
            ProbeSession probing = new ProbeSession(prober, order, report, stop);
            Optional<NodeRunStatus> healthy =
                    target.await(longest, stop::check, seen -> seen.count(TimelineEvent.Kind.Baseline) > trial);
            if (healthy.filter(seen -> seen.phase() != Phase.Completed).isEmpty()) {
                return false;
            }
            probing.baseline(System.nanoTime(), () -> {});
            probing.beginTrial();
            Predicate<NodeRunStatus> measured = seen -> seen.count(TimelineEvent.Kind.Measured) > trial;
            if (target.await(longest, stop::check, measured).filter(measured).isEmpty()) {
                return false;
            }
            ProbeSession.Observation observed = probing.finish(probing.steadySince(System.nanoTime()));
            report.update(status -> status.with(observed.sighting()).with(observed.coverage()));
            return true;
        }
    }
}
