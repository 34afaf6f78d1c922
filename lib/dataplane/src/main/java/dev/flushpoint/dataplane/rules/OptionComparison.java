package dev.flushpoint.dataplane.rules;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Sets;
import dev.flushpoint.dataplane.linux.IpFamily;
import java.net.InetSocketAddress;
import java.util.Collections;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Compares what one frontend's rules do with each kind of client with what kube-proxy would have them do. */
record OptionComparison(RouteOptions wanted, Frontend frontend, KernelRoutes kernel) {
    /** From this version on, kube-proxy masquerades only a backend on its own node when that reaches itself. */
    private static final int LOCAL_HAIRPINS_ONLY = 36;

    private static final String NO_FIREWALL = "lacks the rule that drops clients outside its loadBalancerSourceRanges";
    private static final String NO_REJECT = "has no backend, and no rule rejects its connections";

    private ProxySettings settings() {
        return kernel.settings();
    }

    Optional<String> fault() {
        KernelRoute actual = kernel.at(frontend);
        if (actual.outcomes().isEmpty()) {
            return Optional.of(NO_REJECT);
        }
        return Stream.of(Client.values())
                .flatMap(
                        client -> fault(client, requireNonNull(actual.outcomes().get(client))).stream())
                .findFirst();
    }

    private Optional<String> fault(Client client, Outcome outcome) {
        Optional<String> backends = backendsFor(client).fault(outcome.backends());
        if (backends.isPresent()) {
            return Optional.of(backends.get() + " for " + client);
        }
        if (outcome.backends().isEmpty()) {
            return refusalFault(client, outcome.others());
        }
        if (outcome.losesSome()) {
            return Optional.of("leads some connections of %s to no backend".formatted(client));
        }
        return affinityFault(outcome.affinity())
                .or(() -> masqueradeFault(client, outcome))
                .or(() -> client == Client.NODE && settings().ipvs() ? Optional.empty() : sourceFault(outcome));
    }

    private Bounds backendsFor(Client client) {
        Bounds local = wanted.local();
        if (local == null) {
            return wanted.cluster();
        }
        if (settings().ipvs()) {
            return ipvsBackends(local, wanted.cluster());
        }
        if (!wanted.external() || client == Client.OUTSIDE) {
            return local;
        }
        if (client == Client.NODE || detectsPods()) {
            return wanted.cluster();
        }
        return settings().detectsPods() == null ? local.or(wanted.cluster()) : local;
    }

    /**
     * In IPVS mode every client gets the same backends. With no local one it gets all the others (kubernetes#97081),
     * though at a ClusterIP only if the port is also open to the outside.
     */
    private Bounds ipvsBackends(Bounds local, Bounds cluster) {
        if (local.allowed().isEmpty()) {
            return new Bounds(cluster.required(), cluster.allowed(), cluster.optional() || !wanted.external());
        }
        return local.optional() ? local.or(cluster) : local;
    }

    private boolean detectsPods() {
        Set<IpFamily> families = settings().detectsPods();
        return families != null && families.contains(frontend.family());
    }

    /** A Service with no endpoint is rejected. One that only lacks a local endpoint is dropped. */
    private Optional<String> refusalFault(Client client, Set<Outcome.Fate> fates) {
        // iptables mode does not filter the node's own connections to an external address.
        if (client == Client.NODE && wanted.external()) {
            return Optional.empty();
        }
        if (fates.contains(Outcome.Fate.PASSED)) {
            return Optional.of(NO_REJECT);
        }
        if (dropsStrangersFirst() && !fates.contains(Outcome.Fate.DROPPED)) {
            return Optional.of(NO_FIREWALL);
        }
        if (settings().ipvs() || wanted.cluster().optional()) {
            return Optional.empty();
        }
        boolean none = wanted.cluster().allowed().isEmpty();
        return Optional.of(none ? NO_REJECT : "has no local backend, and no rule drops its connections")
                .filter(_ -> !fates.contains(none ? Outcome.Fate.REJECTED : Outcome.Fate.DROPPED));
    }

    /** Whether loadBalancerSourceRanges are enforced even while there is no backend. */
    private boolean dropsStrangersFirst() {
        RouteOptions.Sources sources = wanted.sources();
        return settings().mode() == ProxySettings.Mode.nftables
                && settings().minor() >= 34
                && sources != null
                && !sources.required().isEmpty();
    }

    private Optional<String> affinityFault(Outcome.Affinity actual) {
        if (!wanted.affinity()) {
            return Optional.of("has a session affinity that it should not")
                    .filter(_ -> actual != Outcome.Affinity.NONE);
        }
        return switch (actual) {
            case NONE -> Optional.of("lacks its session affinity");
            case SOME -> Optional.of("has session affinity for only some of its backends");
            case ALL -> Optional.empty();
        };
    }

    private Optional<String> masqueradeFault(Client client, Outcome outcome) {
        Set<InetSocketAddress> unmasked = Sets.difference(outcome.backends(), outcome.masqueraded());
        if (wanted.external() && wanted.local() != null && client == Client.OUTSIDE) {
            return Optional.of("masquerades clients whose address it should keep")
                    .filter(_ -> !outcome.masqueraded().isEmpty() && !meetsANodePortsRule());
        }
        if (unmasked.isEmpty()) {
            return Optional.empty();
        }
        if (wanted.external() ? wanted.local() == null : settings().masqueradeAll()) {
            return Optional.of("lacks the rule that masquerades its clients");
        }
        if (client == Client.BACKEND) {
            boolean everyBackend =
                    !settings().ipvs() && settings().minor() > 0 && settings().minor() < LOCAL_HAIRPINS_ONLY;
            return Optional.of("lacks the rule that masquerades a backend that reaches itself")
                    .filter(_ -> everyBackend || !Collections.disjoint(unmasked, wanted.onThisNode()));
        }
        if (wanted.external()) {
            return Optional.of("lacks the rule that masquerades the node's own connections")
                    .filter(_ -> client == Client.NODE && !settings().ipvs());
        }
        return Optional.of("lacks the rule that masquerades clients outside the pod range")
                .filter(_ -> client != Client.POD && detectsPods());
    }

    /** IPVS mode makes a load balancer's address local, and masquerades a NodePort's number at every local address. */
    private boolean meetsANodePortsRule() {
        return settings().ipvs()
                && frontend.address() != null
                && kernel.frontends().containsKey(frontend.atAnyAddress());
    }

    private Optional<String> sourceFault(Outcome outcome) {
        if (outcome.others().contains(Outcome.Fate.PASSED)) {
            return Optional.of(NO_FIREWALL);
        }
        RouteOptions.Sources sources = wanted.sources();
        AddressRanges admitted = outcome.admitted();
        AddressRanges required = sources == null ? AddressRanges.everyone(frontend.family()) : sources.required();
        if (admitted.equals(required)) {
            return Optional.empty();
        }
        AddressRanges permitted = sources == null ? required : required.with(sources.tolerated());
        return admitted.without(permitted)
                .first()
                .map("lets in %s, which is outside its loadBalancerSourceRanges"::formatted)
                .or(() -> required.without(admitted).first().map("keeps out %s, which it should let in"::formatted));
    }
}
