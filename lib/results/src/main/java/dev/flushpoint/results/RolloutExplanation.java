package dev.flushpoint.results;

import static dev.flushpoint.api.Durations.about;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.WorkloadInfo;
import dev.flushpoint.api.rollout.PodRemoval;
import dev.flushpoint.api.rollout.RolloutAction;
import dev.flushpoint.api.rollout.RolloutReport;
import dev.flushpoint.api.rollout.RolloutSettings;
import dev.flushpoint.api.rollout.UdpStay;
import dev.flushpoint.api.run.BaselineLoss;
import dev.flushpoint.api.run.NodeRun;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What one node saw of a rollout. {@link RolloutSummary} combines the nodes. */
public final class RolloutExplanation extends Explanation {
    private final RolloutSettings spec;

    RolloutExplanation(NodeRun run, RolloutSettings spec) {
        super(run);
        this.spec = spec;
    }

    private RolloutReport report() {
        return requireNonNull(run.getStatus().rollout());
    }

    @Override
    public String plan() {
        String action = spec.action() == RolloutAction.EvictOne ? "evict one pod" : "restart the Deployment";
        return "This would %s behind %s, which the API server allows, while %s observes. Nothing was touched."
                .formatted(action, service, node);
    }

    @Override
    Evaluation evaluate() {
        RolloutReport report = report();
        VerdictReason result = judge(report);
        String summary = result.sentence();
        long keptAlive = report.failedKeptAlive().orElse(0L);
        if (keptAlive > 0) {
            summary +=
                    " %d requests on kept-alive connections failed too, which only the application can prevent, by closing them before it exits."
                            .formatted(keptAlive);
        }
        boolean replaced = report.finished() && report.seen().trafficReturned();
        String message =
                replaced ? "The pods were replaced, and traffic works." : "The pods were not seen to be replaced.";
        return new Evaluation(
                result,
                summary,
                recovered(replaced, Reason.Replaced, message),
                report.seen().failures());
    }

    private VerdictReason judge(RolloutReport report) {
        ProbeSummary seen = report.seen();
        long refused = seen.probes().stream()
                .filter(ProbeResult::counts)
                .mapToLong(ProbeResult::refused)
                .sum();
        String text = "From %s, %s (%d refused) while %d of its pods left."
                .formatted(
                        node,
                        failures(seen.failures(), seen.attempts()),
                        refused,
                        report.departures().size());
        text += report.propagation()
                .map(millis -> " The node's rules followed after up to " + about(millis) + ".")
                .orElse("");
        text += udpStay() + udpLoss().orElse("");
        if (cutShort()) {
            return VerdictReason.aborted(text);
        }
        if (report.departures().isEmpty()) {
            return VerdictReason.noEffect(noPodLeft());
        }
        if (lostConnections(seen)) {
            Optional<String> cause = otherCause(report);
            if (cause.isPresent()) {
                return VerdictReason.disturbed(
                        "%s But %s, so the rollout is not shown to be the cause. Check the backends' load."
                                .formatted(text, cause.get()));
            }
            // A refused connection means that a pod has ended. A timeout can also come from a slow node.
            return refused > 0 ? VerdictReason.failed(text) : failedUnlessStarved(text);
        }
        if (udpLoss().isPresent()) {
            return VerdictReason.failed(text);
        }
        String doubt = udpDoubt();
        if (doubt != null) {
            return VerdictReason.noEffect(text + " " + doubt);
        }
        VerdictReason result = passedUnlessLossy(seen, text);
        return result.verdict() == Verdict.Passed && !report.finished()
                ? VerdictReason.disturbed(text + " The rollout outlasted the observation: raise spec.timeout.")
                : result;
    }

    private String noPodLeft() {
        return "No pod that %s sends to left %s before the timeout.".formatted(node, service);
    }

    /** Evidence that the backends were failing by themselves. */
    private Optional<String> otherCause(RolloutReport report) {
        long beforeDeletion = -requireNonNullElse(report.firstFailureMillis(), 0L)
                - RolloutSummary.of(List.of(run)).lag().orElse(0L);
        if (beforeDeletion > RolloutSummary.UNCERTAINTY_MILLIS) {
            return Optional.of("the failures began %s before any pod was deleted".formatted(about(beforeDeletion)));
        }
        // The control probe's pod can end just before the probe switches pods. That causes refusals, not timeouts.
        BaselineLoss loss = run.getStatus().baselineLoss();
        long timeouts = report.seen().probes().stream()
                .filter(probe -> probe.to() == ProbeResult.To.Backend)
                .mapToLong(probe -> Math.max(0, probe.timeouts() - loss.explainedAmong(probe.sent())))
                .sum();
        return timeouts * 10 > report.seen().failures()
                ? Optional.of("%d connections to a Ready pod's own address timed out too".formatted(timeouts))
                : Optional.empty();
    }

    /** conntrack keeps established UDP flows on their pod after its rule is gone. Empty for a TCP port. */
    private String udpStay() {
        UdpStay stay = report().udp().orElse(null);
        if (stay == null) {
            return "";
        }
        String end = stay.moved() ? "" : ", and one was still there at the end";
        return " A fixed-port UDP flow stayed on a pod that left for %s, and a one-way sender for %s%s."
                .formatted(about(stay.fixedPortMillis()), about(stay.oneWayMillis()), end);
    }

    /** How the UDP flows lost datagrams, and what to do. Empty if they were not seen to. */
    private Optional<String> udpLoss() {
        long lost = report().departures().stream()
                .mapToLong(RolloutExplanation::afterLastAnswer)
                .max()
                .orElse(0);
        // Each of the two times is exact to one interval.
        long precision = 2 * run.getSpec().probesOrDefault().intervalOrDefault().toMillis();
        return report().udp()
                .filter(_ -> lost > precision)
                .map(stay -> " They were sent to it for %s after its last answer. %s"
                        .formatted(about(lost), udpAdvice(stay)));
    }

    private static long afterLastAnswer(PodRemoval pod) {
        return pod.udp() == null || pod.stoppedAnsweringMillis() == null
                ? 0
                : pod.udp().longestMillis() - pod.stoppedAnsweringMillis();
    }

    private static String udpAdvice(UdpStay stay) {
        return stay.moved()
                ? "A preStop sleep alone does not move such flows: make the readiness probe fail during that sleep, so that kube-proxy moves them while the pod still answers."
                : "kube-proxy did not delete their conntrack entries: 'kubectl flushpoint census' lists such entries.";
    }

    /** Why the UDP flows are not known to have lost nothing. Null if they are, and for a TCP port. */
    private @Nullable String udpDoubt() {
        List<ProbeResult.Flow> flows =
                report().seen().probes().stream().map(ProbeResult::flow).toList();
        UdpStay stay = report().udp().orElse(null);
        if (stay == null) {
            return flows.stream().anyMatch(ProbeResult.Flow::opensUdpFlows)
                    ? "No UDP flow could be kept on a pod that left, so it is not known how long one would stay."
                    : null;
        }
        if (flows.contains(ProbeResult.Flow.OneWayUDP)) {
            return "The backends answer no datagram, so it is not known whether any was lost.";
        }
        return stay.moved() ? null : "The pod outlasted the observation: raise spec.timeout.";
    }

    @Override
    public String cause() {
        String action = spec.action() == RolloutAction.EvictOne ? "evicted one pod" : "restarted the Deployment";
        long longest = report().departures().stream()
                .mapToLong(pod -> requireNonNullElse(exposure(pod), 0L))
                .max()
                .orElse(0);
        String race = longest > 0
                ? "A pod stopped answering %s before its rule was gone from %s, which sent it new connections until then."
                        .formatted(about(longest), node)
                : "No pod was seen to stop answering before its rule was gone from %s.".formatted(node);
        return "The experiment %s behind %s. %s"
                .formatted(action, service, report().departures().isEmpty() ? noPodLeft() : race + udpStay());
    }

    /** For how long the node's rules led to a pod that no longer answered. Null if either time was not observed. */
    private static @Nullable Long exposure(PodRemoval pod) {
        Long removed = pod.ruleRemovedMillis();
        Long stopped = pod.stoppedAnsweringMillis();
        return removed == null || stopped == null ? null : Math.max(0, removed - stopped);
    }

    @Override
    public String blastRadius() {
        return "A deletion reaches the pod's clients on every node.";
    }

    @Override
    public @Nullable String advice(ExperimentStatus<?> status, Install install) {
        if (status.verdict() != Verdict.Failed) {
            return null;
        }
        Optional<UdpStay> udp = report().udp().filter(_ -> !lostConnections(report().seen()));
        return udp.isPresent()
                ? udpAdvice(udp.get())
                : preStopAdvice(status, run.getSpec().service(), "`");
    }

    /**
     * How to keep the pods serving until their rules are gone.
     *
     * @param quote stands on both sides of the command
     */
    public static String preStopAdvice(ExperimentStatus<?> status, ServiceRef service, String quote) {
        Long seconds = status.recommendedPreStopSeconds();
        if (seconds == null) {
            return "A node's rule was not seen to go at all, so no sleep can be recommended.";
        }
        WorkloadInfo workload = status.workload();
        if (workload != null && workload.preStopSeconds() >= seconds) {
            return "The pods' preStop sleep is long enough, so look for another cause, such as new pods that are Ready too early.";
        }
        String sleep = "Let the pods serve for %ds after their deletion".formatted(seconds);
        String patch = status.recommendedPatch();
        if (patch == null || workload == null || workload.owner() == null) {
            return sleep + ", with a preStop hook.";
        }
        String command = "kubectl -n %s patch %s -p '%s'".formatted(service.namespace(), workload.owner(), patch);
        return sleep + ": " + quote + command + quote;
    }

    @Override
    public List<Column> figures() {
        RolloutReport report = report();
        List<Column> figures = new ArrayList<>();
        figures.add(new Column(
                "Failed", Wording.share(report.seen().failures(), report.seen().attempts())));
        figures.add(new Column("Propagation", Wording.time(report.propagation().orElse(null))));
        figures.add(new Column("Pods left", Integer.toString(report.departures().size())));
        report.udp()
                .map(stay -> (stay.moved() ? "" : "at least ") + about(stay.longestMillis()))
                .ifPresent(time -> figures.add(new Column("UDP flows stayed", time)));
        return figures;
    }

    @Override
    public List<Table> tables() {
        return List.of(new Table(
                "The deleted pods as %s saw them, from the first deletion".formatted(node),
                List.of("Pod", "Deleted", "Stopped answering", "Rule gone", "Connections could fail for"),
                report().departures().stream().map(RolloutExplanation::row).toList()));
    }

    private static List<String> row(PodRemoval pod) {
        long deleted = pod.sliceChangedMillis();
        return List.of(
                pod.pod(),
                Wording.time(deleted),
                Wording.time(pod.stoppedAnsweringMillis() == null ? null : deleted + pod.stoppedAnsweringMillis()),
                Wording.time(pod.ruleRemovedMillis() == null ? null : deleted + pod.ruleRemovedMillis()),
                Wording.time(exposure(pod)));
    }

    /**
     * The pods' times count from the first EndpointSlice change. Only the first failure is known both by that count
     * and in the probes' recording, so without a failure the pods are drawn on their own axis.
     */
    @Override
    List<ChartMark> marks(RecordedTrial trial) {
        long end = trial.recording().lengthMillis() - trial.zeroMillis();
        String meaning = "No new connection may fail while the pods are replaced.";
        Long recorded = trial.firstFailureMillis();
        Long reported = report().firstFailureMillis();
        Stream<ChartMark> pods = report().departures().stream()
                .flatMap(pod -> marksOf(pod).stream())
                .map(mark -> recorded == null || reported == null ? mark.onOwnAxis() : mark.later(recorded - reported));
        return Stream.concat(Stream.of(ChartMark.objective("no connection fails", 0, end, meaning)), pods)
                .toList();
    }

    private static List<ChartMark> marksOf(PodRemoval pod) {
        long deleted = pod.sliceChangedMillis();
        List<ChartMark> marks = new ArrayList<>();
        String learnt =
                "This node learnt of the deletion, up to about 1s after it. The bar runs until the node's rule for the pod was gone.";
        marks.add(ChartMark.event("Pod deleted", pod.pod(), deleted, learnt)
                .lasting(requireNonNullElse(pod.ruleRemovedMillis(), 0L)));
        if (pod.stoppedAnsweringMillis() != null) {
            String meaning =
                    "The pod in the row above no longer answered at its own address. Connections can fail from then until its rule is gone.";
            marks.add(ChartMark.event("Pod stopped answering", "", deleted + pod.stoppedAnsweringMillis(), meaning));
        }
        UdpStay stay = pod.udp();
        if (stay != null) {
            String meaning = "For how long conntrack kept an established UDP flow on the deleted pod.";
            String detail = stay.moved() ? "" : "still there at the end";
            marks.add(ChartMark.event("UDP flows on the pod", detail, deleted, meaning)
                    .lasting(stay.longestMillis()));
        }
        return marks;
    }
}
