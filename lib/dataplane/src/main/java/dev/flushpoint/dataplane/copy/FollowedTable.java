package dev.flushpoint.dataplane.copy;

import com.google.common.collect.Sets;
import dev.flushpoint.dataplane.copy.TableLayout.Role;
import dev.flushpoint.dataplane.rules.Chains;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * One table as it is, and as kube-proxy last wrote it.
 *
 * @param written has the rules of the lost chains, and lacks what others have added to a chain since the last check
 * @param lost the chains that are empty or gone although rules lead to them, and the built-in chains that lack a hook
 */
record FollowedTable(TableLayout layout, CopiedTable now, CopiedTable written, Set<String> lost) {

    static FollowedTable unread(TableLayout layout) {
        CopiedTable absent = CopiedTable.absent(layout.table());
        return new FollowedTable(layout, absent, absent, Set.of());
    }

    /** @param verified the latest state in which a check found nothing lost */
    FollowedTable after(CopiedTable next, CopiedTable verified) {
        Map<String, CopiedChain> chains = new HashMap<>(next.chains());
        Set<String> emptied = new HashSet<>();
        written.chains().forEach((name, old) -> {
            CopiedChain current = next.chains().getOrDefault(name, CopiedChain.EMPTY);
            if (current.equals(old)) {
                return;
            }
            CopiedChain checked = verified.chains().getOrDefault(name, CopiedChain.EMPTY);
            if (layout.role(name) == Role.BUILT_IN) {
                if (old.rules().stream().anyMatch(rule -> lacksHook(current, rule))) {
                    emptied.add(name);
                    chains.put(name, old);
                }
            } else if (!old.rules().isEmpty() && (current.rules().isEmpty() || current.sharesARuleWith(old))) {
                chains.put(name, checked.sharesARuleWith(old) ? checked : old);
                if (current.rules().isEmpty()) {
                    emptied.add(name);
                }
            }
        });
        Map<String, CopiedSet> sets = new HashMap<>(written.sets());
        sets.putAll(next.sets());
        CopiedTable whole =
                new CopiedTable(next.id(), next.exists() ? next.declaration() : written.declaration(), chains, sets);
        Set<String> stillNeeded = stillNeeded(emptied, whole);
        Sets.difference(emptied, stillNeeded)
                .forEach(name -> chains.compute(name, (_, _) -> next.chains().get(name)));
        if (stillNeeded.isEmpty()) {
            sets.keySet().retainAll(next.sets().keySet());
        }
        return new FollowedTable(layout, next, whole, stillNeeded);
    }

    /** A hook is known by its target, since another version of iptables may have saved and restored it. */
    boolean lacksHook(CopiedChain builtIn, CopiedRule rule) {
        return layout.isHook(rule)
                && builtIn.rules().stream()
                        .noneMatch(other -> other.chains().equals(rule.chains()) && layout.isHook(other));
    }

    /** kube-proxy empties the chains that it no longer needs. No rule leads to those. */
    private Set<String> stillNeeded(Set<String> emptied, CopiedTable whole) {
        if (emptied.isEmpty()) {
            return Set.of();
        }
        boolean flushed = emptied.stream().anyMatch(chain -> layout.role(chain) == Role.SHARED);
        Predicate<String> byProxy =
                chain -> !flushed && emptied.contains(chain) && layout.role(chain) == Role.SHARED_OR_EMPTY;
        Set<Role> entries = EnumSet.of(Role.BUILT_IN, Role.SHARED, Role.SHARED_OR_EMPTY);
        List<String> roots = whole.chains().keySet().stream()
                .filter(chain -> entries.contains(layout.role(chain)))
                .toList();
        Set<String> reachable =
                Chains.reachable(roots, chain -> byProxy.test(chain) ? List.of() : whole.targets(chain));
        Set<String> needed = new HashSet<>(emptied);
        needed.removeIf(chain -> !reachable.contains(chain) || byProxy.test(chain));
        return needed;
    }
}
