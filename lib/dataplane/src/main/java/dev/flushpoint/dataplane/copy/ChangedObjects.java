package dev.flushpoint.dataplane.copy;

import dev.flushpoint.dataplane.linux.NftSocket;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** The tables, chains and sets that nftables transactions have changed, as the kernel announced them. */
public final class ChangedObjects {
    /** Several times the chains of the largest cluster. It bounds the memory where nothing takes the changes. */
    private static final int MOST = 200_000;

    private final Map<NftSocket.Table, Set<String>> chains = new HashMap<>();
    private final Map<NftSocket.Table, Set<String>> sets = new HashMap<>();
    private final Set<NftSocket.Table> whole = new HashSet<>();
    private boolean unknown;

    /** Anything may have changed. */
    public static ChangedObjects unknown() {
        ChangedObjects changes = new ChangedObjects();
        changes.unknown = true;
        return changes;
    }

    public void addChain(NftSocket.Table table, String name) {
        add(chains, table, name);
    }

    public void addSet(NftSocket.Table table, String name) {
        add(sets, table, name);
    }

    private void add(Map<NftSocket.Table, Set<String>> names, NftSocket.Table table, String name) {
        Set<String> known = names.computeIfAbsent(table, _ -> new HashSet<>());
        if (known.size() < MOST) {
            known.add(name);
        } else {
            addWhole(table);
        }
    }

    public void addWhole(NftSocket.Table table) {
        whole.add(table);
    }

    public void addAll(ChangedObjects other) {
        other.chains.forEach((table, names) -> names.forEach(name -> addChain(table, name)));
        other.sets.forEach((table, names) -> names.forEach(name -> addSet(table, name)));
        whole.addAll(other.whole);
        unknown |= other.unknown;
    }

    boolean needsWhole(NftSocket.Table table) {
        return unknown || whole.contains(table);
    }

    Set<String> chains(NftSocket.Table table) {
        return chains.getOrDefault(table, Set.of());
    }

    Set<String> sets(NftSocket.Table table) {
        return sets.getOrDefault(table, Set.of());
    }
}
