package dev.flushpoint.operator.diagnosis;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Gives each namespace its own few places for diagnoses, so that none can hold up another. A new leader starts with an
 * empty queue, and fills it as it sees the open diagnoses.
 */
final class DiagnosisQueue {
    static final int MOST_RUNNING = 2;
    static final int MOST_OPEN = 20;

    /**
     * By namespace, the names of its open diagnoses, the oldest first. A UID would stay for ever if a deletion and a
     * new diagnosis of that name came as one event.
     */
    private final Map<String, List<String>> open = new HashMap<>();

    enum Turn {
        RUN,
        WAIT,
        REFUSED
    }

    /** @param begun whether its nodes have been asked already, under an earlier leader */
    synchronized Turn enter(String namespace, String name, boolean begun) {
        List<String> queue = open.computeIfAbsent(namespace, _ -> new ArrayList<>());
        if (!queue.contains(name) && (begun || queue.size() < MOST_OPEN)) {
            queue.add(begun ? 0 : queue.size(), name);
        }
        int place = queue.indexOf(name);
        return place < 0 ? Turn.REFUSED : begun || place < MOST_RUNNING ? Turn.RUN : Turn.WAIT;
    }

    /** Returns whether the diagnosis was open. */
    synchronized boolean leave(String namespace, String name) {
        List<String> queue = open.getOrDefault(namespace, new ArrayList<>());
        boolean present = queue.remove(name);
        if (queue.isEmpty()) {
            open.remove(namespace);
        }
        return present;
    }
}
