package dev.flushpoint.results;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.flushpoint.api.Moment;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Pods;
import dev.flushpoint.api.rollout.RolloutReport;
import dev.flushpoint.api.run.NodeRun;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.SleepAction;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Combines all nodes' measurements of a rollout.
 *
 * @param trials by node, for each node that saw a pod leave
 * @param lag milliseconds from the first pod's deletion to its EndpointSlice change
 */
public record RolloutSummary(Map<String, RolloutReport> trials, Optional<Long> lag) {
    /** A node receives an EndpointSlice change up to about this much later than the operator does. */
    static final long UNCERTAINTY_MILLIS = 1_000;

    private static final int NODES_SHOWN = 10;
    private static final long MARGIN_MILLIS = 1_000;
    private static final long DEFAULT_MIN_SYNC_MILLIS = 1_000;

    public static RolloutSummary of(List<NodeRun> runs) {
        Map<String, RolloutReport> trials = new TreeMap<>();
        runs.forEach(run -> Optional.ofNullable(run.getStatus().rollout())
                .filter(trial -> !trial.departures().isEmpty())
                .ifPresent(trial -> trials.put(run.getSpec().node(), trial)));
        Stream<String> lags =
                runs.stream().map(run -> run.getMetadata().getAnnotations().getOrDefault(Names.SLICE_LAG, ""));
        return new RolloutSummary(
                trials,
                lags.filter(text -> text.matches("\\d{1,9}")).map(Long::valueOf).findFirst());
    }

    public long failures() {
        return trials.values().stream()
                .mapToLong(trial -> trial.seen().failures())
                .sum();
    }

    /** Adds a whole minSyncPeriod, because the measured sync may not have had to wait for one. */
    public Optional<Long> preStopSeconds() {
        List<Long> delays = new ArrayList<>();
        for (RolloutReport trial : trials.values()) {
            if (trial.departures().stream().anyMatch(departure -> departure.ruleRemovedMillis() == null)) {
                return Optional.empty();
            }
            long minSync = requireNonNullElse(trial.minSyncPeriodMillis(), DEFAULT_MIN_SYNC_MILLIS);
            trial.propagation().ifPresent(millis -> delays.add(millis + minSync));
        }
        Optional<Long> slowest = delays.stream().max(Long::compare);
        return slowest.map(millis -> Math.ceilDiv(lag.orElse(0L) + millis + MARGIN_MILLIS, 1_000));
    }

    /**
     * The patch that keeps a workload's pods serving until every node has removed them from its rules.
     * Each container gets the sleep, since a sidecar that ends early breaks requests too. The time for the
     * application's own shutdown stays as it was.
     *
     * @return empty if a container has a preStop hook of another kind, which the patch would replace, or the sleep is
     *     long enough
     */
    public static Optional<String> preStopPatch(PodSpec pod, long seconds) {
        long slept = slept(pod);
        if (slept >= seconds || Pods.preStopHooks(pod).anyMatch(hook -> hook.getSleep() == null)) {
            return Optional.empty();
        }
        long shutdown = Math.max(1, requireNonNullElse(pod.getTerminationGracePeriodSeconds(), 30L) - slept);
        ObjectNode patch = JsonNodeFactory.instance.objectNode();
        ObjectNode spec =
                patch.withObject("/spec/template/spec").put("terminationGracePeriodSeconds", seconds + shutdown);
        for (Container container : pod.getContainers()) {
            ObjectNode entry = spec.withArray("/containers").addObject().put("name", container.getName());
            entry.withObject("/lifecycle/preStop/sleep").put("seconds", seconds);
        }
        return Optional.of(patch.toString());
    }

    public static long slept(PodSpec pod) {
        return Pods.preStopHooks(pod)
                .flatMap(hook -> Stream.ofNullable(hook.getSleep()))
                .mapToLong(SleepAction::getSeconds)
                .max()
                .orElse(0);
    }

    public List<Moment> timeline() {
        long zero = lag.orElse(0L);
        String pod = trials.values().iterator().next().departures().getFirst().pod();
        List<Moment> moments = new ArrayList<>();
        lag.ifPresent(_ -> moments.add(new Moment(0, "The pod " + pod + " was deleted.")));
        String caveat = "Each node counts from when it received this, so its times can be up to 1s early.";
        moments.add(new Moment(zero, "The EndpointSlice marked " + pod + " as not ready. " + caveat));
        trials.values().stream()
                .map(trial -> trial.departures().getFirst())
                .flatMap(departure -> Stream.ofNullable(departure.stoppedAnsweringMillis()))
                .min(Long::compare)
                .ifPresent(millis -> moments.add(new Moment(zero + millis, "It stopped answering.")));
        trials.entrySet().stream()
                .sorted(Comparator.comparingLong(
                        node -> -node.getValue().propagation().orElse(0L)))
                .limit(NODES_SHOWN)
                .forEach(node -> addMoments(moments, node.getKey(), node.getValue(), zero));
        if (trials.size() > NODES_SHOWN) {
            moments.add(new Moment(
                    zero,
                    "Only the %d slowest of %d nodes are shown. Each NodeRun has its node's times."
                            .formatted(NODES_SHOWN, trials.size())));
        }
        return moments.stream()
                .map(this::placed)
                .sorted(Comparator.comparingLong(Moment::atMillis))
                .toList();
    }

    private static void addMoments(List<Moment> moments, String node, RolloutReport trial, long zero) {
        Long removed = trial.departures().getFirst().ruleRemovedMillis();
        if (removed != null) {
            moments.add(new Moment(zero + removed, "Its rule was gone from " + node + "."));
        }
        if (trial.firstFailureMillis() != null) {
            long first = zero + trial.firstFailureMillis();
            long failures = trial.seen().failures();
            moments.add(new Moment(first, "The first of %d failed requests from %s.".formatted(failures, node)));
            moments.add(new Moment(first + trial.seen().outageMillis(), "The failures from " + node + " were over."));
        }
    }

    /** Moves an event just before the deletion to time 0, as measurement error. An earlier event keeps its time. */
    private Moment placed(Moment moment) {
        long early = -moment.atMillis();
        if (early <= 0 || lag.isEmpty()) {
            return moment;
        }
        String note = " It was measured %dms before the deletion, which is within the uncertainty.".formatted(early);
        return early > UNCERTAINTY_MILLIS
                ? new Moment(moment.atMillis(), moment.event() + " That was before any deletion.")
                : new Moment(0, moment.event() + note);
    }
}
