package dev.flushpoint.agent.kube;

import dev.flushpoint.api.node.NodeDataplane;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Passes on the operator's notices of new work, which are annotations on this node's NodeDataplane. With them an idle
 * agent needs no watch of NodeRuns or NodeInspections.
 */
public final class WorkNotices {
    private final Map<String, Runnable> listeners = new ConcurrentHashMap<>();
    private volatile @Nullable NodeDataplane stored;

    /** The listener also runs when a notice may have been lost. */
    void listen(String annotation, Runnable listener) {
        listeners.put(annotation, listener);
    }

    /** False while there is no NodeDataplane, as with the chart's watch.enabled=false. */
    boolean canArrive() {
        return stored != null;
    }

    /** @param now null if it was deleted */
    public void onStored(@Nullable NodeDataplane now) {
        NodeDataplane before = stored;
        stored = now;
        listeners.forEach((annotation, listener) -> {
            if (!Objects.equals(notice(before, annotation), notice(now, annotation))) {
                listener.run();
            }
        });
    }

    /** The UID is part of it, since the notices on an object that was replaced are lost. */
    private static @Nullable String notice(@Nullable NodeDataplane object, String annotation) {
        return object == null
                ? null
                : object.getMetadata().getUid()
                        + object.getMetadata().getAnnotations().get(annotation);
    }
}
