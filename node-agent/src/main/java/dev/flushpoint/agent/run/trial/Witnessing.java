package dev.flushpoint.agent.run.trial;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.run.order.Partner;
import dev.flushpoint.agent.run.order.RunReport;
import dev.flushpoint.agent.run.order.Stop;
import dev.flushpoint.agent.run.preflight.Preflight;
import dev.flushpoint.agent.watch.ServiceWatch;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.Ending;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.Step;
import dev.flushpoint.api.run.WitnessOrder;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** The run of an untouched node that probes while another is under fault. It changes nothing, so it has no journal. */
public final class Witnessing {
    private final NodeRunSpec order;
    private final WitnessOrder watched;
    private final Partner target;
    private final RunReport report;
    private final Stop stop;

    public Witnessing(NodeRunSpec order, Partner target, RunReport report, Stop stop) {
        this.order = order;
        this.watched = requireNonNull(order.witnessOf());
        this.target = target;
        this.report = report;
        this.stop = stop;
    }

    public Ending carryOut(Preflight preflight) {
        try (ServiceWatch watch = preflight.cluster().watch(order)) {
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
        return Ending.of(Ending.Kind.Measured, Reason.NothingTouched, "The witnessed run has ended.");
    }

    /** False if the other run ended instead. */
    private boolean trial(int trial, List<ProbePath> paths, Duration longest) {
        try (Prober prober = new Prober(paths, order.probesOrDefault(), null, longest)) {
            Probing probing = new Probing(prober, order, report, stop);
            Optional<NodeRunStatus> healthy =
                    target.await(longest, stop::check, seen -> seen.count(Step.Kind.Baseline) > trial);
            if (healthy.filter(seen -> seen.phase() != Phase.Completed).isEmpty()) {
                return false;
            }
            probing.baseline(System.nanoTime(), () -> {});
            probing.beginTrial();
            Predicate<NodeRunStatus> measured = seen -> seen.count(Step.Kind.Measured) > trial;
            if (target.await(longest, stop::check, measured).filter(measured).isEmpty()) {
                return false;
            }
            Probing.Observation observed = probing.finish(probing.steadySince(System.nanoTime()));
            report.update(status -> status.with(observed.sighting()).with(observed.coverage()));
            return true;
        }
    }
}
