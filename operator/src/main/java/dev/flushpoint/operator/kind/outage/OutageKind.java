package dev.flushpoint.operator.kind.outage;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.TaskSpec;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.outage.OutageAction;
import dev.flushpoint.api.outage.OutageResult;
import dev.flushpoint.api.outage.OutageRunSpec;
import dev.flushpoint.api.outage.OutageSpec;
import dev.flushpoint.api.outage.OutageTrial;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.experiment.Evaluation;
import dev.flushpoint.operator.experiment.ExperimentKind;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Builds and evaluates the NodeRuns of a ProxyOutageExperiment. */
public final class OutageKind implements ExperimentKind<OutageSpec, OutageResult> {
    @Override
    public Optional<String> overLimit(OutageSpec spec, Duration longestFault) {
        return spec.overLimit(longestFault);
    }

    @Override
    public TaskSpec task(OutageSpec spec) {
        return new OutageRunSpec(spec.action(), spec.duration());
    }

    @Override
    public Optional<Evaluation> evaluate(NodeRun run) {
        return Optional.ofNullable(run.getStatus().outage()).map(trial -> new OutageEvaluator(run, trial).evaluation());
    }

    @Override
    public String plan(NodeRun run) {
        OutageRunSpec runSpec = requireNonNull(run.getSpec().outage());
        String proxy = requireNonNull(run.getStatus().proxy()).describe();
        String action =
                runSpec.action() == OutageAction.Pause ? "pause " + proxy : "kill " + proxy + " and wait for it";
        String length = (runSpec.action() == OutageAction.Pause ? "" : "up to ") + Durations.format(runSpec.length());
        return "On %s this would %s for %s, and make two scratch Services meanwhile. Nothing was touched."
                .formatted(run.getSpec().node(), action, length);
    }

    @Override
    public OutageResult result(NodeRun run, @Nullable Verdict verdict) {
        Optional<OutageTrial> trial = Optional.ofNullable(run.getStatus().outage());
        Optional<ProbeSummary> existing = trial.map(OutageTrial::existing);
        return new OutageResult(
                run.getSpec().node(),
                run.getMetadata().getName(),
                verdict,
                run.getStatus().proxy(),
                existing.map(ProbeSummary::failures).orElse(null),
                existing.map(ProbeSummary::outageMillis).orElse(null),
                trial.map(OutageTrial::newServiceUnreachable).orElse(null),
                trial.map(OutageTrial::endpointStale).orElse(null),
                trial.map(OutageTrial::restartMillis).orElse(null),
                trial.map(OutageTrial::catchUpMillis).orElse(null),
                trial.map(OutageTrial::healthSilentMillis).orElse(null),
                existing.map(ProbeSummary::probes).orElse(null));
    }
}
