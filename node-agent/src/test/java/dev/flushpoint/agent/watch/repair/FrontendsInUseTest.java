package dev.flushpoint.agent.watch.repair;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.agent.Captured;
import dev.flushpoint.dataplane.conntrack.ConntrackEntry;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Route;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class FrontendsInUseTest {
    private static final Frontend API_SERVER = Captured.tcp("198.19.0.1", 443);
    private static final Frontend DNS = Captured.tcp("198.19.0.10", 53);

    private static Frontend service(int port) {
        return Captured.tcp("198.19.0.20", port);
    }

    private static ConntrackEntry entry(int port) {
        Tuple tuple =
                new Tuple(Tuple.TCP, Frontend.backend("198.18.0.9:40000"), Frontend.backend("198.19.0.20:" + port));
        return new ConntrackEntry(tuple, tuple, 0, true, 0, 0);
    }

    private static Set<Frontend> chosen(IntStream ports) {
        Map<Frontend, Route> routes = new HashMap<>();
        routes.put(API_SERVER, new Route("default/kubernetes", Set.of(), Set.of(), false));
        routes.put(DNS, new Route("kube-system/coredns", Set.of(), Set.of(), false));
        IntStream.range(1_000, 2_000)
                .forEach(port -> routes.put(service(port), new Route("shop/web", Set.of(), Set.of(), false)));
        return FrontendsInUse.among(
                new DesiredRoutes(routes, Set.of(), List.of(), 0),
                ports.mapToObj(FrontendsInUseTest::entry).toList(),
                _ -> false);
    }

    @Test
    void theApiServerAndDnsNeedNoEntryAndOtherAddressesDoNotCount() {
        assertThat(chosen(IntStream.of(1_001, 22))).containsExactlyInAnyOrder(API_SERVER, DNS, service(1_001));
    }

    @Test
    void ofTooManyTheBusiestAreKept() {
        assertThat(chosen(IntStream.concat(IntStream.range(1_000, 2_000), IntStream.of(1_500, 1_999))))
                .hasSize(FrontendsInUse.MOST)
                .contains(API_SERVER, DNS, service(1_500), service(1_999));
    }
}
