package dev.flushpoint.dataplane.copy;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import com.google.common.primitives.ImmutableLongArray;
import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import dev.flushpoint.dataplane.linux.NetlinkMessage;
import dev.flushpoint.dataplane.linux.NftSocket;
import dev.flushpoint.dataplane.linux.NftSocket.Kind;
import dev.flushpoint.dataplane.linux.SystemException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Reads the changed objects of one table into its copy. The result is a state that the table had only if no transaction
 * changed it meanwhile.
 */
record TableReader(NftSocket kernel, TableLayout layout) {
    /** For more objects than this, one list of all is quicker than a request for each. */
    private static final int MANY = 200;

    /** The kernel's time to list a table's rules grows with their square. After a flush there are fewer than this. */
    private static final int MOST_LISTED_RULES = 8_000;

    private static final int MOST_TRIES = 20;
    private static final int TABLE_HANDLE = 4;
    private static final int TABLE_COMMENT = 6;
    private static final int DORMANT = 1;
    private static final int CHAIN_HANDLE = 2;
    private static final int ELEMENTS = 3;

    /** The hook, the type and the comment. */
    private static final Set<Integer> CHAIN_DECLARATION = Set.of(4, 7, 12);

    private NftSocket.Table table() {
        return layout.table();
    }

    /** Returns the same object if none of kube-proxy's has been written. */
    CopiedTable read(CopiedTable before, ChangedObjects changes) {
        if (changes.needsWhole(table())) {
            return readWhole();
        }
        Set<String> names = changes.chains(table());
        if (names.isEmpty() && changes.sets(table()).isEmpty()) {
            return before;
        }
        Map<String, NetlinkAttributes> declared = declarations(Kind.CHAIN, names);
        if (anyRenamed(before, declared)) {
            return readWhole();
        }
        if (changes.sets(table()).isEmpty() && names.stream().noneMatch(this::copied)) {
            return before;
        }
        Map<String, CopiedChain> chains = new HashMap<>(before.chains());
        Sets.difference(names, declared.keySet()).forEach(chains::remove);
        chains.putAll(chains(declared));
        Map<String, CopiedSet> sets = new HashMap<>(before.sets());
        changes.sets(table()).forEach(sets::remove);
        sets.putAll(sets(declarations(Kind.SET, changes.sets(table()))));
        return new CopiedTable(table(), before.declaration(), chains, sets);
    }

    private CopiedTable readWhole() {
        return kernel.get(table(), Kind.TABLE, table().name())
                .map(found ->
                        new CopiedTable(table(), declaration(found), chains(all(Kind.CHAIN)), sets(all(Kind.SET))))
                .orElse(CopiedTable.absent(table()));
    }

    private static Encoded declaration(NetlinkAttributes table) {
        return new Encoded(NetlinkMessage.encode(
                message -> message.attributes(table.only(type -> type == TABLE_COMMENT))
                        .be32(NftSocket.TABLE_FLAGS, table.be32(NftSocket.TABLE_FLAGS) & DORMANT)));
    }

    /** The kernel announces only a renamed chain's new name, and not the rules that now lead there. */
    private static boolean anyRenamed(CopiedTable before, Map<String, NetlinkAttributes> declared) {
        Set<Long> newNames = Maps.filterKeys(declared, name -> !before.chains().containsKey(name)).values().stream()
                .map(chain -> chain.be64(CHAIN_HANDLE))
                .collect(Collectors.toSet());
        return !newNames.isEmpty()
                && before.chains().values().stream().anyMatch(chain -> newNames.contains(chain.handle()));
    }

    private boolean copied(String chain) {
        return layout.role(chain) != TableLayout.Role.FOREIGN;
    }

    private Map<String, NetlinkAttributes> declarations(Kind kind, Set<String> names) {
        if (names.size() > MANY) {
            Map<String, NetlinkAttributes> all = all(kind);
            all.keySet().retainAll(names);
            return all;
        }
        Map<String, NetlinkAttributes> found = new HashMap<>();
        names.forEach(name -> kernel.get(table(), kind, name).ifPresent(object -> found.put(name, object)));
        return found;
    }

    private Map<String, NetlinkAttributes> all(Kind kind) {
        List<NetlinkAttributes> listed = firstOf(() -> kernel.list(table(), kind, Integer.MAX_VALUE));
        Map<String, NetlinkAttributes> byName = HashMap.newHashMap(listed.size());
        listed.forEach(object -> byName.put(kind.nameIn(object), object));
        return byName;
    }

    private Map<String, CopiedChain> chains(Map<String, NetlinkAttributes> declared) {
        Optional<Map<String, List<NetlinkAttributes>>> listed = declared.size() > MANY
                ? kernel.list(table(), Kind.RULE, MOST_LISTED_RULES)
                        .map(rules -> rules.stream().collect(Collectors.groupingBy(Kind.RULE::nameIn)))
                : Optional.empty();
        long handle = kernel.get(table(), Kind.TABLE, table().name())
                .map(found -> found.be64(TABLE_HANDLE))
                .orElse(0L);
        Map<String, CopiedChain> chains = HashMap.newHashMap(declared.size());
        declared.forEach((name, chain) -> {
            if (copied(name)) {
                chains.put(
                        name,
                        chain(
                                handle,
                                chain,
                                listed.isPresent()
                                        ? listed.get().getOrDefault(name, List.of())
                                        : kernel.content(table(), Kind.RULE, name)));
            }
        });
        return chains;
    }

    private CopiedChain chain(long table, NetlinkAttributes chain, List<NetlinkAttributes> dumped) {
        List<CopiedRule> rules = new ArrayList<>(dumped.size());
        ImmutableLongArray.Builder handles = ImmutableLongArray.builder(dumped.size());
        for (NetlinkAttributes rule : dumped) {
            rules.add(CopiedRule.of(rule, this::anonymousSet));
            handles.add(rule.be64(NftSocket.RULE_HANDLE));
        }
        byte[] declaration = chain.only(CHAIN_DECLARATION::contains);
        return new CopiedChain(
                table,
                chain.be64(CHAIN_HANDLE),
                declaration.length == 0 ? Encoded.NONE : new Encoded(declaration),
                List.copyOf(rules),
                handles.build());
    }

    /** If the set is gone, so is its rule, and the chain is about to be read again. */
    private CopiedSet anonymousSet(String name) {
        return set(name, kernel.get(table(), Kind.SET, name).orElse(Encoded.NONE.attributes()));
    }

    private Map<String, CopiedSet> sets(Map<String, NetlinkAttributes> declared) {
        return Map.copyOf(
                Maps.transformEntries(Maps.filterKeys(declared, name -> !CopiedRule.isAnonymous(name)), this::set));
    }

    private CopiedSet set(String name, NetlinkAttributes declared) {
        return firstOf(() -> {
            List<NetlinkAttributes> elements = new ArrayList<>();
            if (!CopiedSet.filledByPackets(declared)) {
                kernel.content(table(), Kind.ELEMENT, name)
                        .forEach(part -> part.nested(ELEMENTS)
                                .values()
                                .forEach(element -> elements.add(new NetlinkAttributes(element))));
            }
            // While the kernel resizes a set's hash table, it lists some elements twice and others not at all.
            return Optional.of(CopiedSet.of(declared, elements))
                    .filter(set -> set.elements().size() == elements.size());
        });
    }

    private <T> T firstOf(Supplier<Optional<T>> attempt) {
        return Stream.generate(attempt)
                .limit(MOST_TRIES)
                .flatMap(Optional::stream)
                .findFirst()
                .orElseThrow(
                        () -> new SystemException("the table " + table().name() + " kept changing while it was read"));
    }
}
