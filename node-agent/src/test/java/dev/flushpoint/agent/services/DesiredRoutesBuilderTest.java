package dev.flushpoint.agent.services;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.agent.Captured;
import dev.flushpoint.dataplane.iptables.Iptables;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.nftables.Nftables;
import dev.flushpoint.dataplane.rules.Dataplane;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Difference;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.ProxySettings;
import dev.flushpoint.dataplane.rules.Route;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.Endpoint;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointBuilder;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointConditions;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointHintsBuilder;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointPort;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The API's table against what real kube-proxy wrote for the same Services. */
class DesiredRoutesBuilderTest {
    private final List<Service> services = Captured.objects(Service.class);
    private final List<EndpointSlice> slices = Captured.objects(EndpointSlice.class);

    private String zone = "";

    private Set<String> differences(String mode, IpFamily family, String dump) {
        Dataplane dataplane =
                mode.equals("iptables") ? new Iptables(null, family, Iptables.Backend.nft) : new Nftables(null, family);
        return expected("worker-" + mode)
                .differences(dataplane
                        .load(Captured.text(mode + "-" + dump + ".txt"))
                        .table(Captured.SETTINGS))
                .stream()
                .map(Difference::text)
                .collect(Collectors.toSet());
    }

    private DesiredRoutes expected(String node) {
        return DesiredRoutesBuilder.of(
                new ProxyNode(node, zone),
                services.stream().map(ServiceInfo::of).toList(),
                slices.stream().map(EndpointSliceInfo::of).toList());
    }

    private List<Endpoint> cart() {
        return slices.stream()
                .filter(slice -> slice.getMetadata().getName().equals("cart"))
                .findFirst()
                .orElseThrow()
                .getEndpoints();
    }

    private Set<String> cartBackends() {
        return expected("any").routes().get(Captured.tcp("198.19.0.21", 80)).allowed().stream()
                .map(Frontend::format)
                .collect(Collectors.toSet());
    }

    @ParameterizedTest
    @CsvSource({"iptables, IPv4", "iptables, IPv6", "nftables, IPv4", "nftables, IPv6"})
    void agreesWithKubeProxy(String mode, IpFamily family) {
        assertThat(differences(mode, family, family.name().toLowerCase(Locale.ROOT)))
                .isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"iptables", "nftables"})
    void namesStaleAndMissingBackendsAndLeftovers(String mode) {
        cart().removeFirst();
        assertThat(differences(mode, IpFamily.IPv4, "ipv4"))
                .containsExactly("shop/cart at 198.19.0.21:80/TCP still leads to 198.18.210.60:8080");

        cart().addAll(List.of(
                new EndpointBuilder().withAddresses("198.18.210.60").build(),
                new EndpointBuilder().withAddresses("198.18.210.99").build()));
        assertThat(differences(mode, IpFamily.IPv4, "ipv4"))
                .containsExactly("shop/cart at 198.19.0.21:80/TCP lacks backend 198.18.210.99:8080");

        services.stream()
                .filter(service -> service.getMetadata().getName().equals("cart"))
                .forEach(service -> service.getSpec().setClusterIPs(List.of("None")));
        assertThat(differences(mode, IpFamily.IPv4, "ipv4"))
                .containsExactly("198.19.0.21:80/TCP has rules but no Service");
    }

    @ParameterizedTest
    @ValueSource(strings = {"iptables", "nftables"})
    void seesAFlush(String mode) {
        assertThat(differences(mode, IpFamily.IPv4, "ipv4-flushed-then-scaled"))
                .contains("default/kubernetes at 198.19.0.1:443/TCP has no rules")
                .filteredOn(line -> line.contains("hook nat"))
                .hasSize(3);
    }

    @Test
    void terminatingBackendsServeOnlyWhenNoneIsReady() {
        cart().getFirst().setConditions(new EndpointConditions(false, true, true));
        assertThat(cartBackends()).containsExactly("198.18.210.61:8080");

        cart().getLast().setConditions(new EndpointConditions(false, false, false));
        assertThat(cartBackends()).containsExactly("198.18.210.60:8080");
    }

    @Test
    void aUdpFlowMayStayOnABackendThatTerminatesAndStillServes() {
        cart().getFirst().setConditions(new EndpointConditions(false, true, true));
        services.forEach(service -> service.getSpec().getPorts().forEach(port -> port.setProtocol("UDP")));
        slices.forEach(slice ->
                requireNonNullElse(slice.getPorts(), List.<EndpointPort>of()).forEach(port -> port.setProtocol("UDP")));

        Route route = expected("any").routes().get(Frontend.parse(IpFamily.IPv4, "udp", "198.19.0.21", "80"));

        assertThat(route.allowed()).hasSize(1);
        assertThat(route.serving()).hasSize(2);
    }

    private static void hint(Endpoint endpoint, String zone) {
        endpoint.setHints(new EndpointHintsBuilder().addNewForZone(zone).build());
    }

    @Test
    void hintsApplyOnlyIfEveryReadyEndpointHasOneAndOneIsForThisZone() {
        cart().add(new EndpointBuilder().withAddresses("198.18.210.99").build());
        hint(cart().getLast(), "b");
        hint(cart().getFirst(), "a");
        zone = "a";
        assertThat(differences("iptables", IpFamily.IPv4, "ipv4"))
                .singleElement()
                .asString()
                .contains("lacks backend 198.18.210.99");

        hint(cart().get(1), "a");
        assertThat(differences("iptables", IpFamily.IPv4, "ipv4")).isEmpty();

        zone = "c";
        assertThat(differences("iptables", IpFamily.IPv4, "ipv4")).hasSize(1);
    }

    private Set<String> cartFaults(int minor, String... backends) {
        Frontend frontend = Captured.tcp("198.19.0.21", 80);
        Set<InetSocketAddress> reached = Stream.of(backends)
                .map(last -> Frontend.backend("198.18.210." + last + ":8080"))
                .collect(Collectors.toSet());
        String dump = Captured.text("iptables-ipv4.txt");
        for (String last : List.of("60", "61")) {
            dump = List.of(backends).contains(last)
                    ? dump
                    : dump.replaceAll(".*shop/cart -> 198.18.210." + last + ".*\n", "");
        }
        dump = dump.replaceAll(backends.length == 1 ? "(shop/cart -> .*\") -m statistic.* -j" : "(^$)", "$1 -j")
                .replaceAll(backends.length == 0 ? "-A KUBE-SERVICES -d 198.19.0.21/.*\n" : "^$", "");
        KernelRoutes kernel = new Iptables(null, IpFamily.IPv4, Iptables.Backend.nft)
                .load(dump)
                .table(new ProxySettings(
                        minor, ProxySettings.Mode.iptables, true, false, null, null, Captured.SETTINGS.addresses()));
        assertThat(kernel.at(frontend).backends()).isEqualTo(reached);
        return expected("worker-iptables").differences(kernel).stream()
                .filter(difference -> difference.kind() != Difference.Kind.OPTION)
                .map(difference -> difference.text().replaceFirst(".*/TCP ", ""))
                .collect(Collectors.toSet());
    }

    @Test
    void ofTwoEndpointsWithOneAddressEitherMayHaveBeenKept() {
        cart().add(new EndpointBuilder(cart().getFirst())
                .withConditions(new EndpointConditions(false, true, true))
                .withNodeName("worker-iptables")
                .build());
        assertThat(cartFaults(35, "61")).isEmpty();
        assertThat(cartFaults(35, "60", "61")).isEmpty();
        assertThat(cartFaults(35, "60")).containsExactly("lacks backend 198.18.210.61:8080");

        cart().remove(1);
        cart().getFirst().setConditions(new EndpointConditions(false, false, false));
        assertThat(cartFaults(36)).isEmpty();
        assertThat(cartFaults(36, "60")).isEmpty();
    }

    @Test
    void aServiceWithTheHeadlessLabelIsServedFrom136() {
        services.stream()
                .filter(service -> service.getMetadata().getName().equals("cart"))
                .forEach(service -> service.getMetadata().getLabels().put(DirectReads.HEADLESS, ""));

        assertThat(cartFaults(36, "60", "61")).isEmpty();
        assertThat(cartFaults(36)).containsExactly("has no rules");
        assertThat(cartFaults(35)).isEmpty();
        assertThat(cartFaults(35, "60")).containsExactly("still leads to 198.18.210.60:8080");
    }

    @Test
    void aSliceWithAnotherProxysLabelIsReadFrom136() {
        slices.stream()
                .filter(slice -> slice.getMetadata().getName().equals("cart"))
                .forEach(slice -> slice.getMetadata().getLabels().put(DirectReads.OTHER_PROXY, "other"));

        assertThat(cartFaults(36, "60", "61")).isEmpty();
        assertThat(cartFaults(36)).containsExactly("has no rules");
        assertThat(cartFaults(35)).isEmpty();
    }

    @Test
    void oddValuesThatTheApiServerAcceptsAreReadAsKubeProxyReadsThem() {
        cart().getFirst().setAddresses(List.of("198.018.210.060", "198.18.210.99"));
        slices.forEach(slice -> slice.setPorts(Stream.concat(
                        requireNonNullElse(slice.getPorts(), List.<EndpointPort>of()).stream(),
                        Stream.of(0, -1, 70_000).map(port -> new EndpointPort(null, "", port, "TCP")))
                .toList()));

        assertThat(differences("iptables", IpFamily.IPv4, "ipv4")).isEmpty();
    }
}
