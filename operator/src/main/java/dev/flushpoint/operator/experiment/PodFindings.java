package dev.flushpoint.operator.experiment;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Collateral;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.run.Exposure;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.RestartCheck;
import dev.flushpoint.api.run.RestartLimit;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.operator.restart.FaultWindow;
import dev.flushpoint.operator.restart.NodePods;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The part of an experiment's status that names pods. It is not in the NodeRuns, which application teams can list.
 *
 * @param collateral null until a faulted node has been read
 * @param atRisk by node, the pods that a refused or planned fault could get restarted
 * @param pending whether kubelet has yet to report on a node whose fault has ended
 */
record PodFindings(@Nullable Collateral collateral, Map<String, List<String>> atRisk, boolean pending) {
    static final PodFindings NONE = new PodFindings(null, Map.of(), false);

    /**
     * The runs whose nodes' pods must be read: each faulted node as its run completes, and at the very end the worst
     * nodes that had pods at risk.
     */
    static List<NodeRun> toRead(@Nullable Collateral stored, StatusAggregator.Progress progress) {
        boolean ended = progress.queued().isEmpty() && NodeRun.allCompleted(progress.runs());
        Stream<NodeRun> risky = progress.runs().stream()
                .filter(run -> ended && riskyMillis(run).isPresent())
                .sorted(Comparator.comparingLong(PodFindings::severity)
                        .reversed()
                        .thenComparing(run -> run.getSpec().node()))
                .limit(StatusAggregator.NODES_SHOWN);
        return Stream.concat(unread(stored, progress.runs()).map(FaultWindow::run), risky)
                .distinct()
                .toList();
    }

    /**
     * @param read by node, the result of reading what {@link #toRead} returned; empty if that failed
     * @param hurry true after an abort, whose verdict waits for no container to stop
     */
    static PodFindings of(
            @Nullable Collateral stored,
            List<NodeRun> runs,
            Map<String, Optional<NodePods>> read,
            boolean hurry,
            Instant now) {
        Collateral collateral = stored;
        boolean pending = false;
        for (FaultWindow window : unread(stored, runs).toList()) {
            Optional<NodePods> pods = requireNonNull(read.get(window.node()));
            if (hurry || pods.map(found -> window.settled(found, now)).orElseGet(() -> window.givenUp(now))) {
                collateral = requireNonNullElse(collateral, Collateral.NONE)
                        .plus(pods.map(found -> window.collateral(found, now)).orElseGet(window::unchecked));
            } else {
                pending = true;
            }
        }
        Map<String, List<String>> atRisk = new HashMap<>();
        for (NodeRun run : runs) {
            String node = run.getSpec().node();
            Optional<NodePods> pods = read.getOrDefault(node, Optional.empty());
            Optional<Long> millis = pods.flatMap(_ -> riskyMillis(run));
            if (millis.isPresent()) {
                Exposure fault = requireNonNull(run.getStatus().restarts()).exposure();
                atRisk.put(node, pods.orElseThrow().atRisk(fault, millis.get(), now));
            }
        }
        return new PodFindings(collateral, atRisk, pending);
    }

    /** The sentence that names a node's pods at risk, with a space before it. Empty if there are none. */
    String naming(String node) {
        List<String> pods = atRisk.getOrDefault(node, List.of());
        return pods.isEmpty() ? "" : " At risk of a restart: %s.".formatted(Text.some(pods));
    }

    /** Ranks first the node that bears the least, so that the duration in the summary is safe on all of them. */
    static long severity(NodeRun run) {
        RestartCheck check = run.getStatus().restarts();
        Optional<Long> bearable = Optional.ofNullable(check)
                .map(RestartCheck::safeMillis)
                .or(() -> riskyMillis(run).flatMap(_ -> RestartLimit.of(run)).map(limit -> limit.secondsNow() * 1_000));
        return bearable.map(millis -> RestartLimit.UNLIMITED * 1_000 - millis).orElse(0L);
    }

    /** The length of fault that pods were found not to bear, if the run was stopped for that or is a dry run. */
    private static Optional<Long> riskyMillis(NodeRun run) {
        RestartCheck check = run.getStatus().restarts();
        Termination ending = run.getStatus().ending();
        if (check == null || ending == null) {
            return Optional.empty();
        }
        long planned = check.exposure().millis();
        if (ending.reason().equals(Reason.WouldRestart.name())) {
            return RestartLimit.of(run).map(limit -> Math.max(planned, limit.secondsNow() * 1_000 + 1));
        }
        return ending.kind() == Termination.Kind.Planned
                ? RestartLimit.of(run)
                        .filter(limit -> limit.secondsNow() * 1_000 < planned)
                        .map(_ -> planned)
                : Optional.empty();
    }

    private static Stream<FaultWindow> unread(@Nullable Collateral stored, List<NodeRun> runs) {
        return runs.stream()
                .flatMap(run -> FaultWindow.of(run).stream())
                .filter(window -> stored == null || !stored.covers(window.node()));
    }
}
