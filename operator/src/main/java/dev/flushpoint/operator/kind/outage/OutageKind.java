package dev.flushpoint.operator.kind.outage;

import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.TaskSpec;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.outage.OutageReport;
import dev.flushpoint.api.outage.OutageResult;
import dev.flushpoint.api.outage.OutageRunSpec;
import dev.flushpoint.api.outage.OutageSpec;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.experiment.ExperimentKind;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Builds the NodeRuns and the status fields of a ProxyOutageExperiment. */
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
    public OutageResult result(NodeRun run, @Nullable Verdict verdict) {
        Optional<OutageReport> trial = Optional.ofNullable(run.getStatus().outage());
        Optional<ProbeSummary> existing = trial.map(OutageReport::existing);
        return new OutageResult(
                run.getSpec().node(),
                run.getMetadata().getName(),
                verdict,
                run.getStatus().proxy(),
                existing.map(ProbeSummary::failures).orElse(null),
                existing.map(ProbeSummary::outageMillis).orElse(null),
                trial.map(OutageReport::newServiceUnreachable).orElse(null),
                trial.map(OutageReport::endpointStale).orElse(null),
                trial.map(OutageReport::restartMillis).orElse(null),
                trial.map(OutageReport::catchUpMillis).orElse(null),
                trial.map(OutageReport::healthSilentMillis).orElse(null),
                existing.map(ProbeSummary::probes).orElse(null));
    }
}
