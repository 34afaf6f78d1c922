package dev.flushpoint.operator.kind.churn;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.TaskSpec;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.churn.ChurnReport;
import dev.flushpoint.api.churn.ChurnResult;
import dev.flushpoint.api.churn.ChurnRunSpec;
import dev.flushpoint.api.churn.ChurnServices;
import dev.flushpoint.api.churn.ChurnSpec;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.experiment.ExperimentKind;
import dev.flushpoint.operator.experiment.ExperimentKind.ClusterFault;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Builds the NodeRuns and the status fields of a ServiceChurnExperiment. */
record ChurnKind(ChurnDriver driver, int maxPerSecond, int maxServices)
        implements ExperimentKind<ChurnSpec, ChurnResult> {

    @Override
    public Optional<String> overLimit(ChurnSpec spec, Duration longestFault) {
        if (maxPerSecond == 0) {
            return Optional.of(
                    "This install allows no churn, because every node's kube-proxy feels it. Set the chart's limits.maxChurnPerSecond.");
        }
        if (spec.rate() > maxPerSecond) {
            return Optional.of(
                    "%d changes a second are past the limit of %d. Lower changesPerSecond, or raise the chart's limits.maxChurnPerSecond."
                            .formatted(spec.rate(), maxPerSecond));
        }
        if (spec.servicesOrDefault() > maxServices) {
            return Optional.of(
                    "%d scratch Services are past the limit of %d. Lower services, or raise the chart's limits.maxChurnServices if the cluster has that many free ClusterIPs."
                            .formatted(spec.servicesOrDefault(), maxServices));
        }
        return Durations.overLimit("duration", spec.length(), longestFault);
    }

    @Override
    public Optional<ClusterFault<ChurnSpec>> clusterFault() {
        return Optional.of(driver);
    }

    @Override
    public TaskSpec task(ChurnSpec spec) {
        return new ChurnRunSpec(spec.services(), spec.changesPerSecond(), spec.duration(), spec.propagateWithin());
    }

    @Override
    public ChurnResult result(NodeRun run, @Nullable Verdict verdict) {
        Optional<ChurnReport> report = Optional.ofNullable(run.getStatus().churn());
        return new ChurnResult(
                run.getSpec().node(),
                run.getMetadata().getName(),
                verdict,
                run.getStatus().proxy(),
                report.map(ChurnReport::services).orElse(null),
                report.map(ChurnReport::changes).orElse(null),
                report.filter(found -> found.changes() > 0)
                        .map(ChurnReport::slowestMillis)
                        .orElse(null),
                report.map(ChurnReport::propagation).orElse(null),
                report.map(ChurnReport::syncs).orElse(null),
                report.map(found -> found.seen().failures()).orElse(null),
                report.map(found -> found.seen().probes()).orElse(null));
    }

    /** The scratch Services go before the result is stored, so that a finished experiment has left nothing. */
    @Override
    public ExperimentStatus<ChurnResult> conclude(
            ChurnSpec spec, ExperimentStatus<ChurnResult> status, List<NodeRun> runs) {
        ChurnServices.of(runs.getFirst()).ifPresent(names -> driver.cleanUp(names.experimentUid()));
        return status;
    }
}
