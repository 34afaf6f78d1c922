package dev.flushpoint.dataplane.rules;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import dev.flushpoint.dataplane.linux.IpFamily;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Frontends under a Local policy, on an IPVS node that has no backend of its own. */
class OptionComparisonTest {
    private static final InetSocketAddress FIRST = Frontend.backend("10.0.0.1:80");
    private static final InetSocketAddress SECOND = Frontend.backend("10.0.0.2:80");
    private static final Set<InetSocketAddress> BOTH = Set.of(FIRST, SECOND);
    private static final Frontend ADDRESS = Frontend.parse(IpFamily.IPv4, "tcp", "192.0.2.1", "30080");
    private static final Frontend NODE_PORT = ADDRESS.atAnyAddress();

    /** Compares the first of the frontends that the node has. */
    private static Optional<String> fault(
            boolean external,
            Set<InetSocketAddress> reached,
            Set<InetSocketAddress> masqueraded,
            Frontend... frontends) {
        RouteOptions wanted =
                new RouteOptions(external, new Bounds(BOTH, BOTH, false), Bounds.NONE, Set.of(), false, null);
        ProxySettings settings =
                new ProxySettings(34, ProxySettings.Mode.ipvs, true, false, Set.of(), List.of(), Set.of());
        Outcome outcome = new Outcome(
                reached,
                masqueraded,
                Outcome.Affinity.NONE,
                AddressRanges.everyone(IpFamily.IPv4),
                reached.isEmpty() ? Set.of(Outcome.Fate.REJECTED) : Set.of(),
                false);
        KernelRoute route = KernelRoute.of(Maps.toMap(List.of(Client.values()), _ -> outcome));
        KernelRoutes kernel = new KernelRoutes(
                IpFamily.IPv4, settings, Maps.toMap(List.of(frontends), _ -> route), List.of(), List.of());
        return new OptionComparison(wanted, frontends[0], kernel).fault();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void ipvsFallsBackToAllTheOtherNodesBackends(boolean external) {
        assertThat(fault(external, BOTH, Set.of(), ADDRESS)).isEmpty();
        assertThat(fault(external, Set.of(FIRST), Set.of(), ADDRESS))
                .hasValueSatisfying(text -> assertThat(text).contains("lacks backend 10.0.0.2:80"));
        assertThat(fault(external, Set.of(), Set.of(), ADDRESS).isPresent()).isEqualTo(external);
    }

    @Test
    void ipvsKeepsAClientsAddressUnlessALoadBalancersPortIsAlsoANodePort() {
        String lost = "masquerades clients whose address it should keep";
        assertThat(fault(true, BOTH, BOTH, NODE_PORT)).contains(lost);
        assertThat(fault(true, BOTH, BOTH, ADDRESS)).contains(lost);
        assertThat(fault(true, BOTH, BOTH, ADDRESS, NODE_PORT)).isEmpty();
    }
}
