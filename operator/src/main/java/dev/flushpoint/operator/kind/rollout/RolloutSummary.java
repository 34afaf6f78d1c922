package dev.flushpoint.operator.kind.rollout;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.rollout.Moment;
import dev.flushpoint.api.rollout.RolloutTrial;
import dev.flushpoint.api.run.NodeRun;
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
record RolloutSummary(Map<String, RolloutTrial> trials, Optional<Long> lag) {
    /** A node receives an EndpointSlice change up to about this much later than the operator does. */
    static final long UNCERTAINTY_MILLIS = 1_000;

    private static final int NODES_SHOWN = 10;
    private static final long MARGIN_MILLIS = 1_000;
    private static final long DEFAULT_MIN_SYNC_MILLIS = 1_000;

    static RolloutSummary of(List<NodeRun> runs) {
        Map<String, RolloutTrial> trials = new TreeMap<>();
        runs.forEach(run -> Optional.ofNullable(run.getStatus().rollout())
                .filter(trial -> !trial.departures().isEmpty())
                .ifPresent(trial -> trials.put(run.getSpec().node(), trial)));
        Stream<String> lags =
                runs.stream().map(run -> run.getMetadata().getAnnotations().getOrDefault(Names.SLICE_LAG, ""));
        return new RolloutSummary(
                trials,
                lags.filter(text -> text.matches("\\d{1,9}")).map(Long::valueOf).findFirst());
    }

    long failures() {
        return trials.values().stream()
                .mapToLong(trial -> trial.seen().failures())
                .sum();
    }

    /** Adds a whole minSyncPeriod, because the measured sync may not have had to wait for one. */
    Optional<Long> preStopSeconds() {
        if (trials.values().stream()
                .flatMap(trial -> trial.departures().stream())
                .anyMatch(departure -> departure.ruleRemovedMillis() == null)) {
            return Optional.empty();
        }
        return trials.values().stream()
                .flatMap(trial -> trial
                        .propagation()
                        .map(millis ->
                                millis + requireNonNullElse(trial.minSyncPeriodMillis(), DEFAULT_MIN_SYNC_MILLIS))
                        .stream())
                .max(Long::compare)
                .map(slowest -> Math.ceilDiv(lag.orElse(0L) + slowest + MARGIN_MILLIS, 1_000));
    }

    List<Moment> timeline() {
        long zero = lag.orElse(0L);
        String pod = trials.values().iterator().next().departures().getFirst().pod();
        List<Moment> moments = new ArrayList<>();
        lag.ifPresent(_ -> moments.add(new Moment(0, "The pod " + pod + " was deleted.")));
        moments.add(
                new Moment(
                        zero,
                        "The EndpointSlice marked " + pod
                                + " as not ready. Each node counts from when it received this, so its times can be up to 1s early."));
        trials.values().stream()
                .flatMap(
                        trial -> Stream.ofNullable(trial.departures().getFirst().stoppedAnsweringMillis()))
                .min(Long::compare)
                .ifPresent(millis -> moments.add(new Moment(zero + millis, "It stopped answering.")));
        trials.entrySet().stream()
                .sorted(Comparator.comparingLong(
                        node -> -node.getValue().propagation().orElse(0L)))
                .limit(NODES_SHOWN)
                .forEach(node -> {
                    RolloutTrial trial = node.getValue();
                    Optional.ofNullable(trial.departures().getFirst().ruleRemovedMillis())
                            .ifPresent(millis -> moments.add(
                                    new Moment(zero + millis, "Its rule was gone from " + node.getKey() + ".")));
                    Optional.ofNullable(trial.firstFailureMillis()).ifPresent(millis -> {
                        moments.add(new Moment(
                                zero + millis,
                                "The first of %d failed requests from %s."
                                        .formatted(trial.seen().failures(), node.getKey())));
                        moments.add(new Moment(
                                zero + millis + trial.seen().outageMillis(),
                                "The failures from " + node.getKey() + " were over."));
                    });
                });
        return moments.stream()
                .map(this::placed)
                .sorted(Comparator.comparingLong(Moment::atMillis))
                .toList();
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
