package dev.flushpoint.dataplane.rules;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.dataplane.linux.IpFamily;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class OptionComparisonTest {
    private static final InetSocketAddress FIRST = Frontend.backend("10.0.0.1:80");
    private static final InetSocketAddress SECOND = Frontend.backend("10.0.0.2:80");
    private static final Set<InetSocketAddress> BOTH = Set.of(FIRST, SECOND);

    /** A frontend under a Local policy on an IPVS node that has no backend of its own. */
    private static Optional<String> fault(boolean external, Set<InetSocketAddress> reached) {
        RouteOptions wanted =
                new RouteOptions(external, new Bounds(BOTH, BOTH, false), Bounds.NONE, Set.of(), false, null);
        ProxySettings settings = new ProxySettings(34, ProxySettings.Mode.ipvs, false, Set.of(), List.of(), Set.of());
        Outcome outcome = new Outcome(
                reached,
                reached,
                Outcome.Affinity.NONE,
                AddressRanges.everyone(IpFamily.IPv4),
                reached.isEmpty() ? Set.of(Outcome.Fate.REJECTED) : Set.of(),
                false);
        return new OptionComparison(wanted, settings, IpFamily.IPv4)
                .fault(KernelRoute.of(
                        Stream.of(Client.values()).collect(Collectors.toMap(client -> client, _ -> outcome))));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void ipvsFallsBackToAllTheOtherNodesBackends(boolean external) {
        assertThat(fault(external, BOTH)).isEmpty();
        assertThat(fault(external, Set.of(FIRST)))
                .hasValueSatisfying(text -> assertThat(text).contains("lacks backend 10.0.0.2:80"));
        assertThat(fault(external, Set.of()).isPresent()).isEqualTo(external);
    }
}
