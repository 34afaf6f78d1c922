package dev.flushpoint.dataplane.iptables;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import com.google.common.collect.MapMaker;
import com.google.common.collect.Maps;
import dev.flushpoint.dataplane.copy.CopiedRule;
import dev.flushpoint.dataplane.copy.CopiedTable;
import dev.flushpoint.dataplane.copy.CopyFormat;
import dev.flushpoint.dataplane.copy.ScratchNamespace;
import dev.flushpoint.dataplane.copy.TableLayout;
import dev.flushpoint.dataplane.linux.NftFamily;
import dev.flushpoint.dataplane.linux.NftSocket;
import dev.flushpoint.dataplane.rules.Dataplane;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The copy of iptables mode's rules, on the nft backend. Of other owners' rules its snapshots hold none. */
public final class IptablesFormat implements CopyFormat {
    private final Iptables iptables;
    private final Map<CopiedRule, Rule> texts = new MapMaker().weakKeys().makeMap();

    public IptablesFormat(Iptables iptables) {
        this.iptables = iptables;
    }

    private record Layout(NftSocket.Table table, Table named) implements TableLayout {
        /** No experiment removes this chain, but a real flush does, and only a full sync would hook it in again. */
        private static final String LOOPBACK_GUARD = "KUBE-FIREWALL";

        private static final Set<String> NEVER_EMPTY =
                Set.of("nat KUBE-SERVICES", "nat KUBE-POSTROUTING", "nat KUBE-MARK-MASQ", "filter KUBE-FORWARD");

        @Override
        public Role role(String chain) {
            if (Ownership.perService(named, chain)) {
                return Role.SERVICE;
            }
            if (shared(chain)) {
                return NEVER_EMPTY.contains(table.name() + " " + chain) ? Role.SHARED : Role.SHARED_OR_EMPTY;
            }
            // No rule leads to the canary, so it is never restored, and its loss makes kube-proxy do a full sync.
            return Table.builtIn(chain)
                    ? Role.BUILT_IN
                    : chain.equals(Ownership.CANARY) ? Role.BEFORE_SERVICES : Role.FOREIGN;
        }

        @Override
        public boolean isHook(CopiedRule rule) {
            return leadsToSharedChain(rule)
                    && (rule.mentions("kubernetes ")
                            || rule.mentions("kube-proxy ")
                            || rule.chains().contains(LOOPBACK_GUARD));
        }

        boolean leadsToSharedChain(CopiedRule rule) {
            return rule.chains().stream().anyMatch(this::shared);
        }

        private boolean shared(String chain) {
            return Ownership.shared(named, chain) || chain.equals(LOOPBACK_GUARD);
        }
    }

    @Override
    public Dataplane dataplane() {
        return iptables;
    }

    @Override
    public List<TableLayout> layouts() {
        return Iptables.TABLES.stream().<TableLayout>map(this::layout).toList();
    }

    private Layout layout(String table) {
        return new Layout(new NftSocket.Table(NftFamily.of(iptables.family()), table), new Table(table, Map.of()));
    }

    @Override
    public Snapshot snapshot(Map<String, CopiedTable> tables, ScratchNamespace scratch) {
        return new IptablesSnapshot(
                iptables, Maps.toMap(Iptables.TABLES, name -> text(requireNonNull(tables.get(name)), scratch)));
    }

    private Table text(CopiedTable copy, ScratchNamespace scratch) {
        String name = copy.id().name();
        Layout layout = layout(name);
        Map<String, List<CopiedRule>> own = Maps.transformEntries(
                copy.chains(),
                (chain, content) -> Table.builtIn(chain)
                        ? content.rules().stream()
                                .filter(layout::leadsToSharedChain)
                                .toList()
                        : content.rules());
        scratch.listRules(
                copy,
                own.values(),
                tools -> new Iptables(tools, iptables.family(), iptables.backend())
                        .read(name)
                        .rules(ScratchNamespace.CHAIN),
                texts);
        Table table = new Table(name, HashMap.newHashMap(own.size()));
        own.forEach((chain, rules) -> table.chains()
                .put(chain, List.copyOf(Lists.transform(rules, rule -> requireNonNull(texts.get(rule))))));
        return table;
    }
}
