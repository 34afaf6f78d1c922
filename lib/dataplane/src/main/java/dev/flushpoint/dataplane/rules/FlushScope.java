package dev.flushpoint.dataplane.rules;

import java.util.Set;

/**
 * What a flush removes.
 *
 * @param frontends for {@link FlushScope.Kind#Service}, that Service's frontends
 */
public record FlushScope(FlushScope.Kind kind, Set<Frontend> frontends) {
    /** The journal stores these names, and the API's FlushKind has the same constants. */
    public enum Kind {
        Service,
        Rules,
        Everything,
        Hooks,
        Filter
    }

    public static FlushScope of(FlushScope.Kind kind) {
        return new FlushScope(kind, Set.of());
    }
}
