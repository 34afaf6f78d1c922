package dev.flushpoint.dataplane.rules;

import com.google.common.collect.Maps;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;

/** One family's rules at one moment, and what they do. */
public record Reading(Snapshot rules, KernelRoutes routes) {
    public static Reading of(Snapshot rules, ProxySettings settings) {
        return new Reading(rules, rules.table(settings));
    }

    /** Gives the result of {@link #of}, and evaluates only the frontends whose rules have changed since this one. */
    public Reading followedBy(Snapshot later, ProxySettings settings) {
        if (!settings.equals(routes.settings())) {
            return of(later, settings);
        }
        Predicate<Frontend> changed = later.changedSince(rules);
        KernelRoutes some = later.table(settings, changed);
        Map<Frontend, KernelRoute> all = new HashMap<>(some.frontends());
        all.putAll(Maps.filterKeys(routes.frontends(), changed.negate()::test));
        return new Reading(
                later, new KernelRoutes(some.family(), settings, all, some.missingHooks(), some.missingShared()));
    }
}
