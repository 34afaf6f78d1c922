package dev.flushpoint.dataplane.copy;

import com.google.common.primitives.ImmutableLongArray;
import java.util.List;
import java.util.Set;

/**
 * A chain, without its name.
 *
 * @param table the kernel's number for its table. A table that is made again numbers its chains and rules from the
 *     start.
 * @param handle the kernel's number for the chain, which outlasts a change of its name
 * @param declaration a base chain's type and hook, and any comment. The policy is left out: to bring back a DROP
 *     without the firewall's rules would cut the node off.
 * @param handles the kernel's number for each rule
 */
public record CopiedChain(
        long table, long handle, Encoded declaration, List<CopiedRule> rules, ImmutableLongArray handles) {
    static final CopiedChain EMPTY = new CopiedChain(0, 0, Encoded.NONE, List.of(), ImmutableLongArray.of());

    /** kube-proxy empties a chain before it writes it, so only someone else's edit leaves a rule where it was. */
    boolean sharesARuleWith(CopiedChain other) {
        if (table != other.table || handle != other.handle) {
            return false;
        }
        Set<Long> others = Set.copyOf(other.handles.asList());
        return handles.stream().anyMatch(others::contains);
    }
}
