package dev.flushpoint.agent.dataplane;

import dev.flushpoint.api.flush.FlushKind;
import java.util.Set;

/**
 * What a flush removes.
 *
 * @param frontends for {@link FlushKind#Service}, that Service's frontends
 */
public record FlushScope(FlushKind kind, Set<Frontend> frontends) {
    public static FlushScope of(FlushKind kind) {
        return new FlushScope(kind, Set.of());
    }
}
