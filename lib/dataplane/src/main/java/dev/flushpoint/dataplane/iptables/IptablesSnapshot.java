package dev.flushpoint.dataplane.iptables;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Multimap;
import dev.flushpoint.dataplane.evaluate.RuleEvaluator;
import dev.flushpoint.dataplane.evaluate.RuleSet;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Client;
import dev.flushpoint.dataplane.rules.FlushScope;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.ProxySettings;
import dev.flushpoint.dataplane.rules.RestorableBackends;
import dev.flushpoint.dataplane.rules.RuleChange;
import dev.flushpoint.dataplane.rules.RuleParseException;
import dev.flushpoint.dataplane.rules.RulePath;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** The nat, filter and mangle tables at one moment. */
public record IptablesSnapshot(Iptables iptables, Map<String, Table> tables) implements Snapshot {
    public IptablesSnapshot {
        if (!tables.keySet().containsAll(Iptables.TABLES)) {
            throw new RuleParseException("the tables " + Iptables.TABLES, String.valueOf(tables.keySet()));
        }
    }

    Table named(String name) {
        return requireNonNull(tables.get(name));
    }

    public RuleSet ruleSet(IpSetMatcher sets) {
        return new IptablesRuleSet(this, sets);
    }

    @Override
    public KernelRoutes table(ProxySettings settings, Predicate<Frontend> which) {
        IpFamily family = iptables.family();
        IptablesRuleSet rules = new IptablesRuleSet(this, IpSetMatcher.NONE);
        SharedRules shared = new SharedRules(named("nat"), named("filter"));
        // In IPVS mode no frontend is in these tables, and the filter chains may be an earlier kube-proxy's.
        Stream<Frontend> frontends =
                settings.ipvs() ? Stream.empty() : rules.frontends().filter(which);
        return new KernelRoutes(
                family,
                settings,
                new RuleEvaluator(rules, settings.nodePortAddresses(family)).routes(frontends),
                missingHooks(rules),
                Stream.concat(shared.missingInAnyMode(), settings.ipvs() ? Stream.empty() : shared.missingFilterJumps())
                        .toList());
    }

    /** FORWARD is the only filter hook that every kube-proxy version and mode has. */
    private static List<KernelRoutes.Hook> missingHooks(IptablesRuleSet rules) {
        return KernelRoutes.Hook.missing(ImmutableMap.of(
                "nat PREROUTING", rules.hooked("nat", "PREROUTING", "KUBE-SERVICES", Client.OUTSIDE),
                "nat OUTPUT", rules.hooked("nat", "OUTPUT", "KUBE-SERVICES", Client.NODE),
                "nat POSTROUTING", rules.hooked("nat", "POSTROUTING", "KUBE-POSTROUTING", Client.POD),
                "filter FORWARD", rules.hooked("filter", "FORWARD", "KUBE-FORWARD", Client.POD)));
    }

    @Override
    public Predicate<Frontend> changedSince(Snapshot earlier) {
        return earlier instanceof IptablesSnapshot before
                ? new TableDifference(before.named("nat"), named("nat"), iptables.family())
                        .or(new TableDifference(before.named("filter"), named("filter"), iptables.family()))
                : _ -> true;
    }

    @Override
    public Multimap<Frontend, String> entryChains() {
        return new ServiceChains(named("nat"), iptables.family()).entries();
    }

    @Override
    public RulePath trace(Frontend frontend, ProxySettings settings) {
        return new RuleEvaluator(ruleSet(IpSetMatcher.NONE), settings.nodePortAddresses(iptables.family()))
                .path(frontend);
    }

    @Override
    public long backendChains() {
        return named("nat").chains().entrySet().stream()
                .filter(chain -> chain.getKey().startsWith("KUBE-SEP-")
                        && !chain.getValue().isEmpty())
                .count();
    }

    @Override
    public RuleChange flush(FlushScope scope) {
        return eachTable(table -> iptables.edit(table, TableEdits.flushed(table, iptables.family(), scope)));
    }

    @Override
    public RuleChange repair(FlushScope scope) {
        return eachTable(before -> repair(before, scope));
    }

    private RuleChange repair(Table before, FlushScope scope) {
        Table left = TableEdits.flushed(before, iptables.family(), scope);
        return left.equals(before) ? RuleChange.NONE : merge(before, now -> TableEdits.repaired(before, left, now));
    }

    @Override
    public RuleChange repairLoss(RestorableBackends backends, Set<Frontend> served) {
        if (iptables.backend() == Iptables.Backend.nft) {
            return RuleChange.NONE;
        }
        Map<String, Table> fewer = new HashMap<>(tables);
        fewer.put("nat", new ServiceChains(named("nat"), iptables.family()).keepingOnly(backends.reduced()));
        return new IptablesSnapshot(iptables, fewer).repair(FlushScope.of(FlushScope.Kind.Everything));
    }

    @Override
    public RuleChange restore() {
        return eachTable(before -> merge(before, now -> TableEdits.restored(before, now)));
    }

    @Override
    public boolean wiped() {
        return !named("mangle").chains().containsKey(Ownership.CANARY);
    }

    @Override
    public RuleChange reorder() {
        return eachTable(before -> merge(before, now -> TableEdits.reordered(before, now)));
    }

    @Override
    public RuleChange provokeFullSync(Set<Frontend> resyncService) {
        return eachTable(table -> {
            Table without = table.copy();
            without.chains().remove(Ownership.CANARY);
            return iptables.edit(table, without);
        });
    }

    private RuleChange merge(Table before, UnaryOperator<Table> wanted) {
        return RuleChange.deferringFailure(() -> {
            Table now = iptables.read(before.name());
            return iptables.edit(now, wanted.apply(now));
        });
    }

    private RuleChange eachTable(Function<Table, RuleChange> edit) {
        return RuleChange.all(
                Iptables.TABLES.stream().map(this::named).map(edit).toList());
    }
}
