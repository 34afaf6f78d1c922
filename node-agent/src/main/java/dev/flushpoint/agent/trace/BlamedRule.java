package dev.flushpoint.agent.trace;

import dev.flushpoint.dataplane.trace.FoundRule;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A rule that broke a connection, and what its surroundings tell about it.
 *
 * @param jumps the rules through which the packet came to its chain
 * @param drops false for a rule that only changed the packet, or kept it from being changed
 */
record BlamedRule(
        FoundRule rule, List<FoundRule> jumps, @Nullable RuleOwner owner, boolean drops) {
    /** True if a CNI enforces a network policy with it, false if it is something else, and null if that is unknown. */
    @Nullable
    Boolean policy() {
        if (owner != null) {
            return drops && owner.role() == RuleOwner.Role.CNI;
        }
        boolean builtInPolicy = rule.text() == null && rule.inBuiltInChain();
        return (!drops || builtInPolicy) ? Boolean.FALSE : null;
    }

    boolean dependsOnMarkOrSet() {
        return rule.matchesMarkOrSet() || jumps.stream().anyMatch(FoundRule::matchesMarkOrSet);
    }
}
