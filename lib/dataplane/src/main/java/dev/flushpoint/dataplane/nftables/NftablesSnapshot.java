package dev.flushpoint.dataplane.nftables;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.Multimap;
import com.google.common.collect.Sets;
import dev.flushpoint.dataplane.evaluate.RuleEvaluator;
import dev.flushpoint.dataplane.rules.FlushScope;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.KernelRoute;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.ProxySettings;
import dev.flushpoint.dataplane.rules.RestorableBackends;
import dev.flushpoint.dataplane.rules.RuleChange;
import dev.flushpoint.dataplane.rules.RulePath;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** kube-proxy's table at one moment. */
record NftablesSnapshot(Nftables nft, NftTable parsed) implements Snapshot {
    private static final List<String> DISPATCH = NftRuleSet.DISPATCH;

    /** One element of one map. */
    private record Element(String map, String key, String text) {}

    @Override
    public KernelRoutes table(ProxySettings settings, Predicate<Frontend> which) {
        NftRuleSet rules = new NftRuleSet(nft.family(), parsed, settings.minor());
        Map<Frontend, KernelRoute> routes = new RuleEvaluator(rules, settings.nodePortAddresses(nft.family()))
                .routes(rules.frontends().filter(which));
        return new KernelRoutes(nft.family(), settings, routes, rules.missingHooks(), rules.missingShared());
    }

    @Override
    public Predicate<Frontend> changedSince(Snapshot earlier) {
        return earlier instanceof NftablesSnapshot before
                ? new NftDifference(before.parsed, parsed, nft.family())
                : _ -> true;
    }

    @Override
    public Multimap<Frontend, String> entryChains() {
        Multimap<Frontend, String> entries =
                ArrayListMultimap.create(parsed.elements(DISPATCH.getFirst()).size(), 1);
        elements(DISPATCH)
                .forEach(element -> NftSets.frontend(nft.family(), element.key())
                        .ifPresent(frontend ->
                                NftTable.jumps(element.text()).forEach(chain -> entries.put(frontend, chain))));
        return entries;
    }

    @Override
    public RulePath trace(Frontend frontend, ProxySettings settings) {
        NftRuleSet rules = new NftRuleSet(nft.family(), parsed, settings.minor());
        return new RuleEvaluator(rules, settings.nodePortAddresses(nft.family())).path(frontend);
    }

    private Stream<Element> elements(List<String> maps) {
        return maps.stream()
                .flatMap(map -> parsed.elements(map).entrySet().stream()
                        .map(entry -> new Element(map, entry.getKey(), entry.getValue())));
    }

    private List<Element> elementsOf(List<String> maps, Set<Frontend> frontends) {
        return elements(maps)
                .filter(element -> NftSets.frontend(nft.family(), element.key())
                        .filter(frontends::contains)
                        .isPresent())
                .toList();
    }

    private List<String> chainsIn(FlushScope scope) {
        return switch (scope.kind()) {
            case Service -> List.of();
            case Hooks -> parsed.baseChains("");
            case Filter -> parsed.baseChains("filter");
            case Rules, Everything -> List.copyOf(parsed.chains().keySet());
        };
    }

    private String whole() {
        return parsed.countRules(parsed.chains().keySet()) + " and "
                + RuleChange.count(parsed.chains().size(), "chain");
    }

    @Override
    public RuleChange flush(FlushScope scope) {
        List<String> chains = chainsIn(scope);
        return switch (scope.kind()) {
            case Service -> delete(elementsOf(DISPATCH, scope.frontends()));
            case Hooks, Filter ->
                nft.edit(parsed.countRules(chains), script(chains, chain -> nft.command("flush chain", chain, "")));
            case Rules -> nft.edit(parsed.countRules(chains), "flush table " + nft.table() + "\n");
            case Everything -> nft.edit(whole(), "delete table " + nft.table() + "\n");
        };
    }

    @Override
    public RuleChange repair(FlushScope scope) {
        NftTable now = nft.readTable();
        NftRestore restore = new NftRestore(nft, parsed);
        if (now.chains().isEmpty()) {
            return restore.recreate(now);
        }
        if (scope.kind() == FlushScope.Kind.Everything) {
            // A full sync creates the table whole. A repair that was cut short can leave only these empty.
            return restore.refill(NftRestore::goesInABatch, now);
        }
        return RuleChange.all(List.of(
                restore.refill(Set.copyOf(chainsIn(scope))::contains, now),
                putBack(elementsOf(DISPATCH, scope.frontends()), now)));
    }

    @Override
    public RuleChange repairLoss(RestorableBackends backends, Set<Frontend> served) {
        NftTable now = nft.readTable();
        List<String> firewall = List.of(NftRuleSet.FIREWALL);
        // An address with source ranges comes back only together with its firewall.
        Set<Frontend> open = new HashSet<>(Sets.difference(served, backends.admittingTooMany()));
        elements(firewall)
                .filter(element -> !leadsToRules(element, now))
                .forEach(
                        element -> NftSets.frontend(nft.family(), element.key()).ifPresent(open::remove));
        return putBack(
                elementsOf(Stream.concat(firewall.stream(), DISPATCH.stream()).toList(), open), now);
    }

    @Override
    public RuleChange restore() {
        return new NftRestore(nft, parsed).overwrite(nft.readTable());
    }

    @Override
    public boolean wiped() {
        return parsed.chains().isEmpty();
    }

    private RuleChange putBack(List<Element> removed, NftTable now) {
        List<Element> missing = removed.stream()
                .filter(element -> !now.elements(element.map()).containsKey(element.key()))
                .filter(element -> leadsToRules(element, now))
                .toList();
        return editElements("add element", missing, Element::text);
    }

    private static boolean leadsToRules(Element element, NftTable now) {
        return NftTable.jumps(element.text())
                .noneMatch(chain -> now.rules(chain).isEmpty());
    }

    /**
     * This mode has no canary chain, so this deletes the resync Service's map element. kube-proxy's next sync tries to
     * delete the same element and fails, and a sync after a failure is a full sync.
     */
    @Override
    public RuleChange provokeFullSync(Set<Frontend> resyncService) {
        return delete(elementsOf(List.of("no-endpoint-services"), resyncService));
    }

    private RuleChange delete(List<Element> elements) {
        return editElements("delete element", elements, Element::key);
    }

    private RuleChange editElements(String verb, List<Element> elements, Function<Element, String> content) {
        String script = script(elements, each -> nft.command(verb, each.map(), "{ " + content.apply(each) + " }"));
        return nft.edit(RuleChange.count(elements.size(), "map element"), script);
    }

    private static <T> String script(List<T> objects, Function<T, String> command) {
        return objects.stream().map(command).collect(Collectors.joining());
    }
}
