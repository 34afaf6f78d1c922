package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.run.NodeRun;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides which nodes may go under fault now. The oldest experiment goes first. */
final class QueuePolicy {
    private QueuePolicy() {}

    /**
     * An experiment and the nodes that it still waits for.
     *
     * @param needsNoSlot true if it needs its nodes to be free, but injects no fault on them
     * @param allAtOnce true if all its nodes must start together
     */
    record QueueEntry(
            String uid,
            String name,
            String created,
            boolean needsNoSlot,
            boolean allAtOnce,
            @Nullable String witness,
            List<String> nodes) {
        QueueEntry withNodes(List<String> remaining) {
            return new QueueEntry(uid, name, created, needsNoSlot, allAtOnce, witness, remaining);
        }

        /** The nodes whose agents are busy during a run on the given node. */
        List<String> occupies(String node) {
            return needsNoSlot || witness == null ? List.of(node) : List.of(node, witness);
        }
    }

    /** @param reason why the remaining nodes wait */
    record Decision(List<String> admitted, String reason) {}

    /** @param open the NodeRuns that may still hold their nodes */
    static Decision decide(QueueEntry asking, Collection<QueueEntry> others, List<NodeRun> open, int limit) {
        List<NodeRun> holding =
                open.stream().filter(run -> !run.getStatus().settled()).toList();
        Set<String> busy = new HashSet<>();
        holding.stream().map(NodeRun::getSpec).forEach(spec -> {
            busy.add(spec.node());
            Optional.ofNullable(spec.witness()).filter(_ -> spec.injects()).ifPresent(busy::add);
        });
        long free =
                limit - holding.stream().filter(run -> run.getSpec().injects()).count();
        Comparator<QueueEntry> byAge = Comparator.comparing(QueueEntry::created).thenComparing(QueueEntry::name);
        Stream<QueueEntry> older = others.stream().filter(other -> byAge.compare(other, asking) < 0);
        List<QueueEntry> line =
                Stream.concat(older.sorted(byAge), Stream.of(asking)).toList();

        List<String> admitted = new ArrayList<>();
        for (QueueEntry entry : line) {
            admitted.clear();
            if (entry.allAtOnce() && !Collections.disjoint(busy, entry.nodes())) {
                // Reserve the entry's free nodes, or later experiments could starve it.
                busy.addAll(entry.nodes());
            }
            for (String node : entry.nodes()) {
                if ((entry.needsNoSlot() || free > 0) && Collections.disjoint(busy, entry.occupies(node))) {
                    busy.addAll(entry.occupies(node));
                    admitted.add(node);
                    free -= entry.needsNoSlot() ? 0 : 1;
                }
            }
        }
        return new Decision(admitted, reason(holding, limit));
    }

    private static String reason(List<NodeRun> holding, int limit) {
        List<String> held = holding.stream()
                .map(run -> run.getSpec().node() + " is held by "
                        + run.getMetadata().getName()
                        + (run.getStatus().phase() == Phase.Completed ? ", which has not restored it" : ""))
                .sorted()
                .toList();
        return "A node takes one run at a time, and at most %d may be under fault at once (the chart's limits.maxFaultedNodes).%s"
                .formatted(limit, held.isEmpty() ? "" : " " + String.join("; ", Text.first(3, held)) + ".");
    }
}
