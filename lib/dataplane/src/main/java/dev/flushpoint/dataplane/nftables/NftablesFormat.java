package dev.flushpoint.dataplane.nftables;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Collections2;
import com.google.common.collect.Lists;
import com.google.common.collect.MapMaker;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.flushpoint.dataplane.copy.CopiedChain;
import dev.flushpoint.dataplane.copy.CopiedRule;
import dev.flushpoint.dataplane.copy.CopiedTable;
import dev.flushpoint.dataplane.copy.CopyFormat;
import dev.flushpoint.dataplane.copy.ScratchNamespace;
import dev.flushpoint.dataplane.copy.TableLayout;
import dev.flushpoint.dataplane.linux.NftSocket;
import dev.flushpoint.dataplane.linux.Tools;
import dev.flushpoint.dataplane.rules.Dataplane;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The copy of nftables mode's rules. Its snapshots lack the clients that session affinity has recorded. */
public final class NftablesFormat implements CopyFormat, TableLayout {
    private final Nftables nft;
    private final Map<CopiedRule, String> texts = new MapMaker().weakKeys().makeMap();

    /** What was last listed, and its text without any rule. */
    private @Nullable CopiedTable listed;

    private NftTable declarations = NftTable.absent();

    public NftablesFormat(Nftables nft) {
        this.nft = nft;
    }

    @Override
    public Dataplane dataplane() {
        return nft;
    }

    @Override
    public List<TableLayout> layouts() {
        return List.of(this);
    }

    @Override
    public NftSocket.Table table() {
        return nft.id();
    }

    /** kube-proxy's next sync may name the last two, although no rule does now. */
    @Override
    public Role role(String chain) {
        if (!NftRestore.goesFirst(chain)) {
            return chain.equals(NftRestore.LAST_CHAIN) ? Role.AFTER_SERVICES : Role.SERVICE;
        }
        return chain.startsWith("nat-")
                        || chain.startsWith("filter-")
                        || chain.equals("reject-chain")
                        || chain.equals("mark-for-masquerade")
                ? Role.SHARED
                : Role.BEFORE_SERVICES;
    }

    @Override
    public Snapshot snapshot(Map<String, CopiedTable> tables, ScratchNamespace scratch) {
        CopiedTable copy = requireNonNull(tables.get(Nftables.TABLE));
        if (!copy.exists()) {
            return new NftablesSnapshot(nft, NftTable.absent());
        }
        listDeclarations(copy, scratch);
        scratch.listRules(
                copy,
                Collections2.transform(copy.chains().values(), CopiedChain::rules),
                tools -> read(tools).rules(ScratchNamespace.CHAIN),
                texts);
        Map<String, NftTable.Chain> chains = HashMap.newHashMap(copy.chains().size());
        NftTable.Chain plain = new NftTable.Chain("", List.of(), List.of());
        copy.chains()
                .forEach((name, chain) -> chains.put(
                        name,
                        declarations
                                .chains()
                                .getOrDefault(name, plain)
                                .withRules(List.copyOf(
                                        Lists.transform(chain.rules(), rule -> requireNonNull(texts.get(rule)))))));
        return new NftablesSnapshot(nft, new NftTable(true, declarations.properties(), chains, declarations.sets()));
    }

    private void listDeclarations(CopiedTable copy, ScratchNamespace scratch) {
        CopiedTable before = listed;
        Map<String, NftTable.NamedSet> sets = new HashMap<>(Maps.filterKeys(
                declarations.sets(),
                name -> before != null
                        && Objects.equals(copy.sets().get(name), before.sets().get(name))));
        Set<String> unlisted = Set.copyOf(Sets.difference(copy.sets().keySet(), sets.keySet()));
        NftTable text = before == null || !unlisted.isEmpty() || !copy.isDeclaredAs(before)
                ? scratch.listDeclarations(copy, unlisted, this::read)
                : declarations;
        unlisted.forEach(name -> sets.put(name, requireNonNull(text.sets().get(name))));
        declarations = new NftTable(
                true,
                text.properties(),
                Map.copyOf(Maps.filterValues(
                        text.chains(), chain -> !chain.declaration().isEmpty())),
                sets);
        listed = copy;
    }

    private NftTable read(Tools tools) {
        return NftTable.parse(new Nftables(tools, nft.family()).dump());
    }
}
