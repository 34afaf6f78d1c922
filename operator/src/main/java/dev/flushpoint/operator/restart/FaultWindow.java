package dev.flushpoint.operator.restart;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Collateral;
import dev.flushpoint.api.Collateral.Affected;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.run.Exposure;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.RestartCheck;
import dev.flushpoint.api.run.RestartLimit;
import dev.flushpoint.api.run.TimelineEvent;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The time in which a completed run's node was faulted, and what its pods' statuses show of that time. The timeline and
 * the statuses both go by the node's clock.
 */
public record FaultWindow(NodeRun run, RestartCheck check, Instant from, Instant to) {
    /** From a container's end, or a probe's result, until the API server has it. */
    private static final Duration REPORT_DELAY = Duration.ofSeconds(3);

    /** The longest that a verdict waits for containers to stop. */
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(2);

    private static final Duration READ_TIMEOUT = Duration.ofSeconds(15);

    /** Empty until the run has completed, and if it injected no fault. */
    public static Optional<FaultWindow> of(NodeRun run) {
        NodeRunStatus status = run.getStatus();
        RestartCheck check = status.restarts();
        List<Instant> injected = times(status, TimelineEvent.Kind.Injected);
        if (status.phase() != Phase.Completed || check == null || injected.isEmpty()) {
            return Optional.empty();
        }
        // An agent that died has not reported the end of its fault.
        List<Instant> ended = times(status, TimelineEvent.Kind.Recovered);
        Instant to = ended.size() == injected.size()
                ? ended.getLast()
                : status.condition(ConditionType.Restored)
                        .map(Condition::lastTransitionTime)
                        .map(Instant::parse)
                        .orElse(injected.getLast());
        return Optional.of(new FaultWindow(run, check, injected.getFirst(), to));
    }

    private static List<Instant> times(NodeRunStatus status, TimelineEvent.Kind kind) {
        return status.timeline().stream()
                .filter(step -> step.kind() == kind)
                .map(step -> Instant.parse(step.time()))
                .toList();
    }

    public String node() {
        return run.getSpec().node();
    }

    /** Whether kubelet has had the time to report all that the fault did. A node's wrong clock cannot hold this up. */
    public boolean settled(NodePods pods, Instant now) {
        Duration waited = Duration.between(to, now).abs();
        return waited.compareTo(LONGEST_WAIT) >= 0
                || pods.probed()
                        .filter(container -> container.reachedBy(check.exposure()) && !restarted(container))
                        .allMatch(container -> waited.compareTo(delay(container)) >= 0);
    }

    /** Whether pods that cannot be read have been tried for long enough. */
    public boolean givenUp(Instant now) {
        return Duration.between(to, now).abs().compareTo(READ_TIMEOUT) >= 0;
    }

    public Collateral collateral(NodePods pods, Instant now) {
        List<Pod> sorted = pods.pods().stream()
                .sorted(Comparator.comparing(NodePods::name))
                .toList();
        Stream<Affected> containers = sorted.stream()
                .flatMap(ProbedContainer::of)
                .filter(this::restarted)
                .map(container -> new Affected(
                        node(), NodePods.name(container.pod()), container.spec().getName(), null));
        // The agent's pod turns unready in every full conntrack table, and serves no traffic.
        List<Affected> unready = sorted.stream()
                .filter(pod -> !pods.own(pod) && turnedUnready(pod))
                .map(pod -> new Affected(node(), NodePods.name(pod), null, null))
                .toList();
        long unconfirmed = pods.probed()
                .filter(container -> mayBeKilled(container) && !restarted(container))
                .filter(container -> Duration.between(to, now).abs().compareTo(delay(container)) < 0)
                .count();
        return new Collateral(
                Stream.concat(agents(), containers).toList(),
                0,
                unready,
                0,
                (int) unconfirmed,
                List.of(node()),
                List.of());
    }

    /** What is known without the pods. */
    public Collateral unchecked() {
        return new Collateral(agents().toList(), 0, List.of(), 0, 0, List.of(), List.of(node()));
    }

    private Stream<Affected> agents() {
        return check.restartedAgents().stream().map(agent -> new Affected(node(), null, null, agent));
    }

    /** How long after the fault the container's status can still change because of it. */
    private Duration delay(ProbedContainer container) {
        return REPORT_DELAY
                .plus(container.longestAttempt())
                .plus(mayBeKilled(container) ? container.gracePeriod(check.exposure()) : Duration.ZERO);
    }

    private boolean mayBeKilled(ProbedContainer container) {
        Exposure fault = check.exposure();
        return container.limit(fault) * 1_000 < requireNonNullElse(check.blockedMillis(), fault.millis());
    }

    /** A status has whole seconds, and the timeline's entry is written just after the injection. */
    private boolean restarted(ProbedContainer container) {
        Instant earliest = from.minusMillis(500).truncatedTo(ChronoUnit.SECONDS);
        return container
                .endings()
                .anyMatch(ended -> !ended.isBefore(earliest) && ended.isBefore(to.plus(LONGEST_WAIT)));
    }

    /** A pod that is ready again shows only when it became so, which counts if it was also ready before the fault. */
    private boolean turnedUnready(Pod pod) {
        Instant second = from.truncatedTo(ChronoUnit.SECONDS);
        String started = pod.getStatus().getStartTime();
        if (started == null || !Instant.parse(started).isBefore(second)) {
            return false;
        }
        boolean ready = Readiness.isPodReady(pod);
        boolean wasReady = RestartLimit.of(run)
                .filter(before -> !before.unready().contains(pod.getMetadata().getUid()))
                .isPresent();
        return (!ready || wasReady)
                && pod.getStatus().getConditions().stream()
                        .filter(condition ->
                                condition.getType().equals("Ready") && condition.getLastTransitionTime() != null)
                        .map(condition -> Instant.parse(condition.getLastTransitionTime()))
                        .anyMatch(changed -> (ready ? changed.isAfter(from) : !changed.isBefore(second))
                                && changed.isBefore(to.plus(LONGEST_WAIT)));
    }
}
