package dev.flushpoint.operator.node;

import dev.flushpoint.api.node.DataplaneStatus;
import jakarta.inject.Singleton;
import java.util.Collections;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Shares each node's latest NodeDataplane status with other reconcilers. */
@Singleton
public final class DataplaneCache {
    private final Map<String, DataplaneStatus> byNode = new ConcurrentHashMap<>();

    void put(String node, DataplaneStatus status) {
        byNode.put(node, status);
    }

    void remove(String node) {
        byNode.remove(node);
    }

    public Map<String, DataplaneStatus> all() {
        return Collections.unmodifiableMap(byNode);
    }
}
