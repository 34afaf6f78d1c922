package dev.flushpoint.operator.kind.rollout;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.rollout.RolloutAction;
import dev.flushpoint.api.rollout.RolloutResult;
import dev.flushpoint.api.rollout.RolloutRunSpec;
import dev.flushpoint.api.rollout.RolloutSpec;
import dev.flushpoint.api.rollout.RolloutTrial;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.operator.experiment.ClusterFault;
import dev.flushpoint.operator.experiment.Evaluation;
import dev.flushpoint.operator.experiment.ExperimentKind;
import dev.flushpoint.operator.experiment.VerdictReason;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Builds and evaluates the NodeRuns of a RolloutExperiment. */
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
    public NodeRunSpec runSpec(RolloutSpec spec, String node, ServiceRef service) {
        return NodeRunSpec.of(node, service, spec, new RolloutRunSpec(spec.action(), spec.timeout()));
    }

    @Override
    public Optional<Evaluation> evaluate(NodeRun run) {
        return Optional.ofNullable(run.getStatus().rollout()).map(trial -> {
            VerdictReason verdictReason = rule(run, trial);
            String keptAlive = failedKeptAlive(trial)
                    .filter(failed -> failed > 0)
                    .map(
                            " %d requests on kept-alive connections failed too, which only the application can prevent, by closing them before it exits."
                                    ::formatted)
                    .orElse("");
            boolean recovered = trial.finished() && trial.seen().trafficReturned();
            return new Evaluation(
                    verdictReason.verdict(),
                    verdictReason.sentence() + keptAlive,
                    List.of(
                            verdictReason.condition(),
                            new ConditionUpdate(
                                    ConditionType.Recovered,
                                    Condition.Status.of(recovered),
                                    recovered ? Reason.Replaced : Reason.StillDown,
                                    recovered
                                            ? "The pods were replaced, and traffic works."
                                            : "The pods were not seen to be replaced.")),
                    trial.seen().failures());
        });
    }

    private static VerdictReason rule(NodeRun run, RolloutTrial trial) {
        ProbeSummary seen = trial.seen();
        String service = run.getSpec().service().qualifiedName();
        String text = "From %s, %d of %d new connections to %s failed (%d refused) while %d of its pods left."
                        .formatted(
                                run.getSpec().node(),
                                seen.failures(),
                                seen.attempts(),
                                service,
                                seen.probes().stream()
                                        .filter(ProbeResult::counts)
                                        .mapToLong(ProbeResult::refused)
                                        .sum(),
                                trial.departures().size())
                + trial.propagation()
                        .map(Durations::about)
                        .map(" The node's rules followed after up to %s."::formatted)
                        .orElse("");
        if (VerdictReason.cutShort(run)) {
            return new VerdictReason(Verdict.Aborted, Reason.AbortRequested, text);
        }
        if (trial.departures().isEmpty()) {
            return new VerdictReason(
                    Verdict.Inconclusive,
                    Reason.NoEffect,
                    "No pod that %s sends to left %s before the timeout."
                            .formatted(run.getSpec().node(), service));
        }
        if (seen.failures() > 0) {
            // A refused connection means that a pod has ended. A timeout can also come from a slow node.
            boolean refusals =
                    seen.probes().stream().filter(ProbeResult::counts).anyMatch(probe -> probe.refused() > 0);
            return otherCause(run, trial)
                    .map(cause -> new VerdictReason(
                            Verdict.Inconclusive,
                            Reason.Disturbed,
                            "%s But %s, so the rollout is not shown to be the cause. Check the backends' load."
                                    .formatted(text, cause)))
                    .orElseGet(() -> refusals
                            ? new VerdictReason(Verdict.Failed, Reason.ObjectiveMissed, text)
                            : VerdictReason.missedUnlessStarved(run, text));
        }
        return trial.finished()
                ? new VerdictReason(Verdict.Passed, Reason.WithinObjective, text)
                : new VerdictReason(
                        Verdict.Inconclusive,
                        Reason.Disturbed,
                        text + " The rollout outlasted the observation: raise spec.timeout.");
    }

    /** Evidence that the backends were failing by themselves. */
    private static Optional<String> otherCause(NodeRun run, RolloutTrial trial) {
        long beforeDeletion = -requireNonNullElse(trial.firstFailureMillis(), 0L)
                - RolloutSummary.of(List.of(run)).lag().orElse(0L);
        if (beforeDeletion > RolloutSummary.UNCERTAINTY_MILLIS) {
            return Optional.of(
                    "the failures began %s before any pod was deleted".formatted(Durations.about(beforeDeletion)));
        }
        // The control probe's pod can end just before the probe switches pods. That causes refusals, not timeouts.
        long timeouts = trial.seen().probes().stream()
                .filter(probe -> probe.to() == ProbeResult.To.Backend)
                .mapToLong(ProbeResult::timeouts)
                .sum();
        return timeouts * 10 > trial.seen().failures()
                ? Optional.of("%d connections to a Ready pod's own address timed out too".formatted(timeouts))
                : Optional.empty();
    }

    private static Optional<Long> failedKeptAlive(RolloutTrial trial) {
        return trial.seen().probes().stream()
                .filter(probe -> probe.flow() == ProbeResult.Flow.KeepAlive)
                .map(ProbeResult::failures)
                .reduce(Long::sum);
    }

    @Override
    public String plan(NodeRun run) {
        return "This would %s %s, which the API server allows, while %s observes. Nothing was touched."
                .formatted(
                        requireNonNull(run.getSpec().rollout()).action() == RolloutAction.EvictOne
                                ? "evict one pod behind"
                                : "restart the Deployment behind",
                        run.getSpec().service().qualifiedName(),
                        run.getSpec().node());
    }

    @Override
    public RolloutResult result(NodeRun run, @Nullable Verdict verdict) {
        Optional<RolloutTrial> trial = Optional.ofNullable(run.getStatus().rollout());
        return new RolloutResult(
                run.getSpec().node(),
                run.getMetadata().getName(),
                verdict,
                run.getStatus().proxy(),
                trial.flatMap(RolloutTrial::propagation).orElse(null),
                trial.map(seen -> seen.seen().failures()).orElse(null),
                trial.flatMap(RolloutKind::failedKeptAlive).orElse(null),
                trial.map(seen -> seen.seen().probes()).orElse(null));
    }

    @Override
    public ExperimentStatus<RolloutResult> conclude(
            RolloutSpec spec, ExperimentStatus<RolloutResult> status, List<NodeRun> runs) {
        RolloutSummary summary = RolloutSummary.of(runs);
        if (summary.trials().isEmpty()) {
            return status;
        }
        Optional<Long> seconds = summary.preStopSeconds().filter(_ -> status.verdict() != Verdict.Inconclusive);
        Optional<Workload> workload = Optional.ofNullable(client.services()
                        .inNamespace(spec.service().namespace())
                        .withName(spec.service().name())
                        .get())
                .map(service -> Workload.of(client, service));
        Optional<PodSpec> pod =
                workload.flatMap(found -> found.pods().stream().findFirst()).map(Pod::getSpec);
        Optional<String> patch = seconds.flatMap(sleep -> pod.flatMap(own -> PreStopPatch.of(own, sleep)));
        String advice = seconds.map(sleep -> pod.filter(own -> PreStopPatch.slept(own) >= sleep)
                                .isPresent()
                        ? " The pods' preStop sleep is long enough, so look for another cause, such as new pods that are Ready too early."
                        : " Let the pods serve for %ds after their deletion".formatted(sleep)
                                + patch.flatMap(json -> workload.flatMap(Workload::owner)
                                                .map(owner -> ": kubectl -n %s patch %s -p '%s'"
                                                        .formatted(
                                                                spec.service().namespace(), owner, json)))
                                        .orElse(", with a preStop hook."))
                .orElse(" A node's rule was not seen to go at all, so no sleep can be recommended.");
        return status.withRollout(
                status.summary() + (status.verdict() == Verdict.Failed ? advice : ""),
                summary.failures(),
                summary.timeline(),
                seconds.orElse(null),
                patch.orElse(null));
    }
}
