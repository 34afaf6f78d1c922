package dev.flushpoint.dataplane.nftables;

import com.google.common.collect.Sets;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Frontend;
import java.net.InetAddress;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Holds for the frontends whose packets may end differently in two states of kube-proxy's table. */
final class NftDifference implements Predicate<Frontend> {
    private final Set<Frontend> frontends = new HashSet<>();
    private final Set<Frontend> portsOfAddresses;
    private final Set<InetAddress> clusterIps = new HashSet<>();
    private final IpFamily family;
    private boolean everyFrontend;

    NftDifference(NftTable before, NftTable now, IpFamily family) {
        this.family = family;
        everyFrontend = now.sharedChains().stream()
                .anyMatch(chain ->
                        !Objects.equals(before.chains().get(chain), now.chains().get(chain)));
        if (!everyFrontend) {
            changedKeys(before.sets(), now.sets())
                    .forEach(set ->
                            changedKeys(before.elements(set), now.elements(set)).forEach(key -> addElement(set, key)));
            addFrontendsOf(changedKeys(before.chains(), now.chains()).toList(), now);
        }
        portsOfAddresses = frontends.stream().map(Frontend::atAnyAddress).collect(Collectors.toSet());
    }

    private static <V> Stream<String> changedKeys(Map<String, V> before, Map<String, V> now) {
        return Sets.union(before.keySet(), now.keySet()).stream()
                .filter(key -> !Objects.equals(before.get(key), now.get(key)));
    }

    private void addElement(String set, String key) {
        if (set.equals("cluster-ips")) {
            clusterIps.add(InetAddress.ofLiteral(key));
        } else if (NftRuleSet.BY_FRONTEND.contains(set)) {
            NftSets.frontend(family, key).ifPresentOrElse(frontends::add, () -> everyFrontend = true);
        } else {
            everyFrontend |= !NftTable.holdsClients(set);
        }
    }

    private void addFrontendsOf(List<String> chains, NftTable now) {
        everyFrontend |= !chains.stream().allMatch(NftTable::perService);
        Set<String> services = chains.stream().map(NftDifference::serviceIn).collect(Collectors.toSet());
        for (String map : services.isEmpty() ? Set.<String>of() : NftRuleSet.BY_FRONTEND) {
            now.elements(map).forEach((key, text) -> {
                if (NftTable.jumps(text).map(NftDifference::serviceIn).anyMatch(services::contains)) {
                    addElement(map, key);
                }
            });
        }
    }

    /** A Service's chains jump only to each other, and are named like {@code service-2QRHZV4L-shop/web/tcp/http}. */
    private static String serviceIn(String chain) {
        int start = chain.indexOf('-', chain.indexOf('-') + 1) + 1;
        int end = chain.indexOf('/', chain.indexOf('/') + 1);
        return end > start ? chain.substring(start, end) : chain;
    }

    /** An element for one of the node's addresses may hit a NodePort. */
    @Override
    public boolean test(Frontend frontend) {
        return everyFrontend
                || frontends.contains(frontend)
                || portsOfAddresses.contains(frontend)
                || clusterIps.contains(frontend.address());
    }
}
