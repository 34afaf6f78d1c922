package dev.flushpoint.agent.watch.reach;

import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.Passage;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.Trace;
import dev.flushpoint.api.diagnosis.TraceReport;
import dev.flushpoint.diagnosis.probe.TraceWalk;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Tells whether a lasting failure lies with this node, with the Service's backends, or with a NetworkPolicy.
 *
 * @param lastAnswer how long ago the Service last answered
 */
record FailureExplainer(
        String node, ReachabilityApi api, Probes probes, ProbeFailure failure, Optional<Duration> lastAnswer) {
    private static final Duration TIME_TO_ENFORCE = Duration.ofSeconds(10);
    private static final int CONTROLS = 3;
    private static final int CLUSTER_IP_TRIES = 12;

    /**
     * Empty if the node is not cut off after all: the probes work again, or only some of the backends are down.
     *
     * @param askPeers whether other nodes have had the time to see the same failure
     * @param neverWorked whether the probes may have been blocked from the start
     */
    Optional<Explanation> explain(boolean askPeers, boolean neverWorked) {
        ProbedService service = failure.service();
        if (!api.confirms(service.name())) {
            return Optional.of(Explanation.unknown(
                    Reason.NotChecked,
                    "Probes of %s fail, and the API server has not confirmed where its backends are."
                            .formatted(service)));
        }
        Optional<InetSocketAddress> tried = service.backendOf(failure.probe());
        if (tried.isPresent() && !nodeReaches(tried.get()) && podReachesAnother()) {
            return Optional.empty();
        }
        Optional<TraceReport> report = probes.trace(failure.target());
        PodProbe probe = report.map(TraceReport::probe).orElseGet(() -> probes.fromPod(failure.target()));
        if (!probe.result().failed()) {
            return Optional.empty();
        }
        Optional<Trace> trace = report.map(seen -> TraceWalk.onOneNode(node, seen));
        List<InetSocketAddress> backends =
                service.backendOf(probe).map(List::of).orElseGet(() -> service.sample(CONTROLS));
        Optional<Explanation> policy = policy(trace.map(Trace::cause), backends.getFirst());
        if (policy.isPresent()) {
            return policy;
        }
        if (report.stream().flatMap(seen -> seen.observations().stream()).anyMatch(seen -> seen.cause() != null)) {
            return Optional.of(cutOff("", trace));
        }
        // A backend that has just become ready answers the node, and then the pod too.
        if (backends.stream().anyMatch(this::nodeReaches)) {
            return podFailsAgain() ? Optional.of(onlyFromPod(trace, askPeers, neverWorked)) : Optional.empty();
        }
        // With a backend on this node, other nodes may be reaching only that one.
        if (askPeers && service.remote().equals(service.backends()) && peersReach()) {
            return Optional.of(cutOff(", although other nodes' pods do", trace));
        }
        String which =
                service.remote().isEmpty() || service.remote().equals(service.backends()) ? "" : " on other nodes";
        return Optional.of(Explanation.unknown(
                Reason.BackendsDown,
                "The backends of %s%s answer neither this node nor its pods. They are down, or cut off on their own nodes: run 'kubectl flushpoint diagnose %s'."
                        .formatted(service, which, service.name())));
    }

    private boolean nodeReaches(InetSocketAddress backend) {
        return !probes.fromNode(failure.service().backend(backend)).result().failed();
    }

    /** Topology hints or affinity can keep the ClusterIP on the silent backend, so that is tried too. */
    private boolean podReachesAnother() {
        ProbedService service = failure.service();
        return service.sample(CONTROLS).stream().anyMatch(backend -> podReaches(service.backend(backend)))
                && IntStream.range(0, CLUSTER_IP_TRIES).anyMatch(_ -> podReaches(service.clusterIp()));
    }

    private boolean podReaches(ProbeTarget target) {
        return !probes.fromPod(target).result().failed();
    }

    /**
     * A CNI's own kinds of policy, in eBPF or Open vSwitch, leave no rule in a trace. Such a policy stops the probes of
     * every node: from the start, or at the pod's own interface if it came later.
     */
    private Explanation onlyFromPod(Optional<Trace> trace, boolean askPeers, boolean neverWorked) {
        boolean vanished = trace.map(Trace::cause).map(Cause::couldBeAPolicy).orElse(true);
        boolean atOwnInterface = trace.map(seen -> seen.passages().getLast())
                .filter(last -> last.pod() == null
                        && last.direction() == Passage.Direction.Request
                        && last.end() == Passage.End.NotSeen)
                .isPresent();
        return vanished && ((atOwnInterface && !askPeers) || ((atOwnInterface || neverWorked) && !peersReach()))
                ? Explanation.unknown(
                        Reason.BlockedByPolicy,
                        "The node reaches the backends of %s. The probes from its pod vanish, and other nodes are not known to do better. Look for a policy of the CNI's own kinds that selects %s. %s"
                                .formatted(failure.service(), probes.pod(), Names.UNDER_DEFAULT_DENY))
                : cutOff(", although the node itself reaches its backends", trace);
    }

    private boolean podFailsAgain() {
        return IntStream.range(0, CONTROLS).anyMatch(_ -> !podReaches(failure.target()));
    }

    /** A node that is cut off itself says nothing about the backends. */
    private boolean peersReach() {
        List<String> reasons =
                api.peers(failure.service()).stream().map(Condition::reason).toList();
        return Collections.frequency(reasons, Reason.Reachable.name())
                > Collections.frequency(reasons, Reason.BackendsDown.name())
                        + Collections.frequency(reasons, Reason.BlockedByPolicy.name());
    }

    private Optional<Explanation> policy(Optional<Cause> cause, InetSocketAddress backend) {
        if (cause.filter(found -> !found.couldBeAPolicy()).isPresent()) {
            return Optional.empty();
        }
        boolean enforced = cause.filter(Cause::enforcesAPolicy).isPresent();
        return api.denial(failure.service(), backend)
                // A policy under which the probes went on working is not enforced.
                .filter(denial -> enforced
                        || lastAnswer.isEmpty()
                        || denial.age().compareTo(lastAnswer.get().plus(TIME_TO_ENFORCE)) < 0)
                .map(ReachabilityApi.Denial::text)
                .or(() -> cause.filter(_ -> enforced)
                        .map(found -> "%s. The rule belongs to %s. %s"
                                .formatted(found.what(), found.owner(), found.advice())))
                .map(why -> Explanation.unknown(
                        Reason.BlockedByPolicy,
                        "A policy keeps the probes from %s, so nothing is known of other pods: %s %s"
                                .formatted(failure.service(), why, Names.UNDER_DEFAULT_DENY)));
    }

    private Explanation cutOff(String although, Optional<Trace> trace) {
        String fact = "Pods on %s cannot reach %s%s".formatted(node, failure.service(), although);
        return trace.map(seen -> new Explanation(
                        Explanation.CUT_OFF,
                        fact + ": " + seen.ending() + ".",
                        seen.cause(),
                        seen.passages().stream().map(Passage::describe).toList()))
                .orElseGet(() -> Explanation.cutOff(fact + ". The packet could not be traced.", null));
    }
}
