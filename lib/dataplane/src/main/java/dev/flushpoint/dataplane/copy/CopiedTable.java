package dev.flushpoint.dataplane.copy;

import com.google.common.collect.Maps;
import dev.flushpoint.dataplane.linux.NftSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * kube-proxy's part of one table at one moment.
 *
 * @param declaration its comment, and whether it is dormant; null if there is no such table
 */
public record CopiedTable(
        NftSocket.Table id,
        @Nullable Encoded declaration,
        Map<String, CopiedChain> chains,
        Map<String, CopiedSet> sets) {

    static CopiedTable absent(NftSocket.Table id) {
        return new CopiedTable(id, null, Map.of(), Map.of());
    }

    public boolean exists() {
        return declaration != null;
    }

    /** Whether the two tables, and their chains that have a declaration, are declared alike. */
    public boolean isDeclaredAs(CopiedTable other) {
        return Objects.equals(declaration, other.declaration)
                && chainDeclarations().equals(other.chainDeclarations());
    }

    Map<String, Encoded> chainDeclarations() {
        return Map.copyOf(Maps.transformValues(
                Maps.filterValues(chains, chain -> !chain.declaration().equals(Encoded.NONE)),
                CopiedChain::declaration));
    }

    List<CopiedRule> rules(String chain) {
        return chains.getOrDefault(chain, CopiedChain.EMPTY).rules();
    }

    List<String> targets(String chain) {
        List<String> targets = new ArrayList<>();
        for (CopiedRule rule : rules(chain)) {
            rule.chains().forEach(targets::add);
            for (String name : rule.sets()) {
                CopiedSet set = sets.get(name);
                targets.addAll(set == null ? List.of() : set.chains());
            }
        }
        return targets;
    }
}
