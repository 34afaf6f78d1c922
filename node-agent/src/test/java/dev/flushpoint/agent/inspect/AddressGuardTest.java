package dev.flushpoint.agent.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Route;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AddressGuardTest {
    private static AddressGuard guard(String secondBackend) {
        Set<InetSocketAddress> backends = Set.of(Frontend.backend("198.18.210.4:80"), Frontend.backend(secondBackend));
        Route route = new Route("shop/web", backends, backends, false);
        Map<Frontend, Route> routes = Map.of(
                frontend("198.19.0.7", 80), route, frontend(null, 30080), route, frontend("203.0.113.7", 80), route);
        return AddressGuard.of(
                new DesiredRoutes(routes, Set.of(InetAddress.ofLiteral("198.19.0.7")), List.of(), 2),
                List.of("198.18.210.4", "198.18.210.5", "127.0.0.1"));
    }

    private static Frontend frontend(String address, int port) {
        return Frontend.parse(IpFamily.IPv4, "tcp", address, String.valueOf(port));
    }

    private static boolean allows(AddressGuard guard, Destination to, String address) {
        return guard.allows(guard.target(new PacketSpec.Entry(to, address)));
    }

    @ParameterizedTest
    @CsvSource({"198.18.210.5:80, true", "198.18.0.1:6443, false", "169.254.169.254:80, false", "127.0.0.1:80, false"})
    void aServicesAddressIsUsedOnlyIfEveryBackendIsItsOwnPod(String other, boolean allowed) {
        AddressGuard guard = guard(other);
        assertThat(List.of(
                        allows(guard, Destination.ClusterIP, "198.19.0.7:80"),
                        allows(guard, Destination.NodePort, "198.18.0.11:30080"),
                        allows(guard, Destination.LoadBalancer, "203.0.113.7:80"),
                        allows(guard, Destination.Backend, other)))
                .containsOnly(allowed);
    }

    @ParameterizedTest
    @CsvSource({
        "ClusterIP, 198.19.0.1:443",
        "ClusterIP, 198.19.0.7:81",
        "ClusterIP, 203.0.113.7:80",
        "NodePort, 198.18.0.11:10250",
        "NodePort, 127.0.0.1:30080",
        "LoadBalancer, 169.254.169.254:80",
        "HealthCheck, [::1]:30099",
        "Backend, 198.18.210.6:80",
        "DNS, 198.19.0.7:80"
    })
    void anAddressThatDoesNotLeadToTheServiceIsNotUsed(Destination to, String address) {
        assertThat(allows(guard("198.18.210.5:80"), to, address)).isFalse();
    }
}
