package dev.flushpoint.operator.kind.rollout;

import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.ExperimentStatusBuilder;
import dev.flushpoint.api.TaskSpec;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.WorkloadInfo;
import dev.flushpoint.api.rollout.RolloutReport;
import dev.flushpoint.api.rollout.RolloutResult;
import dev.flushpoint.api.rollout.RolloutRunSpec;
import dev.flushpoint.api.rollout.RolloutSpec;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.experiment.ExperimentKind;
import dev.flushpoint.operator.experiment.ExperimentKind.ClusterFault;
import dev.flushpoint.results.RolloutExplanation;
import dev.flushpoint.results.RolloutSummary;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Builds the NodeRuns and the status fields of a RolloutExperiment. */
public record RolloutKind(KubernetesClient client) implements ExperimentKind<RolloutSpec, RolloutResult> {
    @Override
    public Optional<String> overLimit(RolloutSpec spec, Duration longestFault) {
        return spec.overLimit(longestFault);
    }

    @Override
    public Optional<ClusterFault<RolloutSpec>> clusterFault() {
        return Optional.of(new WorkloadDisruptor(client));
    }

    @Override
    public TaskSpec task(RolloutSpec spec) {
        return new RolloutRunSpec(spec.action(), spec.timeout());
    }

    @Override
    public RolloutResult result(NodeRun run, @Nullable Verdict verdict) {
        Optional<RolloutReport> trial = Optional.ofNullable(run.getStatus().rollout());
        return new RolloutResult(
                run.getSpec().node(),
                run.getMetadata().getName(),
                verdict,
                run.getStatus().proxy(),
                trial.flatMap(RolloutReport::propagation).orElse(null),
                trial.map(seen -> seen.seen().failures()).orElse(null),
                trial.flatMap(RolloutReport::failedKeptAlive).orElse(null),
                trial.map(seen -> seen.seen().probes()).orElse(null),
                trial.flatMap(RolloutReport::udp).orElse(null));
    }

    @Override
    public ExperimentStatus<RolloutResult> conclude(
            RolloutSpec spec, ExperimentStatus<RolloutResult> status, List<NodeRun> runs) {
        RolloutSummary summary = RolloutSummary.of(runs);
        if (summary.trials().isEmpty()) {
            return status;
        }
        Optional<Long> seconds = summary.preStopSeconds().filter(_ -> status.verdict() != Verdict.Inconclusive);
        Optional<Workload> workload =
                Workload.service(client, spec.service()).map(service -> Workload.of(client, service));
        Optional<PodSpec> pod =
                workload.flatMap(own -> own.pods().stream().findFirst()).map(Pod::getSpec);
        Optional<String> patch = seconds.flatMap(sleep -> pod.flatMap(own -> RolloutSummary.preStopPatch(own, sleep)));
        WorkloadInfo found = pod.map(own ->
                        new WorkloadInfo(workload.flatMap(Workload::owner).orElse(null), RolloutSummary.slept(own)))
                .orElse(null);
        ExperimentStatus<RolloutResult> facts = status.withRollout(
                summary.failures(), summary.timeline(), seconds.orElse(null), patch.orElse(null), found);
        if (status.verdict() != Verdict.Failed || summary.failures() == 0) {
            return facts;
        }
        String advised = status.summary() + " " + RolloutExplanation.preStopAdvice(facts, spec.service(), "");
        return ExperimentStatusBuilder.builder(facts).summary(advised).build();
    }
}
