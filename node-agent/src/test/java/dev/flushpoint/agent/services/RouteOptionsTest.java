package dev.flushpoint.agent.services;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import dev.flushpoint.agent.Captured;
import dev.flushpoint.dataplane.iptables.Iptables;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.nftables.Nftables;
import dev.flushpoint.dataplane.rules.Dataplane;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Difference;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.ProxySettings;
import dev.flushpoint.dataplane.rules.Route;
import io.fabric8.kubernetes.api.model.LoadBalancerIngressBuilder;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServiceBuilder;
import io.fabric8.kubernetes.api.model.ServiceSpec;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Masquerade, affinity, source ranges and rejects, on rules that real kube-proxy wrote. */
class RouteOptionsTest {
    private final List<Service> services = Captured.objects("options-services.jsonl", Service.class);

    private ProxySettings settings = Captured.SETTINGS;

    private List<String> differences(String mode, UnaryOperator<String> change) {
        return Difference.texts(api(mode).differences(kernel(mode, change))).toList();
    }

    private KernelRoutes kernel(String mode, UnaryOperator<String> change) {
        Dataplane dataplane = mode.equals("iptables")
                ? new Iptables(null, IpFamily.IPv4, Iptables.Backend.nft)
                : new Nftables(null, IpFamily.IPv4);
        return dataplane
                .load(change.apply(Captured.text("options-" + mode + ".txt")))
                .table(settings);
    }

    private DesiredRoutes api(String mode) {
        return DesiredRoutesBuilder.of(
                new ProxyNode("worker-" + mode, ""),
                services.stream().map(ServiceInfo::of).toList(),
                Captured.objects("options-services.jsonl", EndpointSlice.class).stream()
                        .map(EndpointSliceInfo::of)
                        .toList());
    }

    private ServiceSpec guarded() {
        return services.stream()
                .filter(service -> service.getMetadata().getName().equals("guarded"))
                .findFirst()
                .orElseThrow()
                .getSpec();
    }

    @ParameterizedTest
    @ValueSource(strings = {"iptables", "nftables"})
    void whatKubeProxyWroteIsInSync(String mode) {
        assertThat(differences(mode, rules -> rules)).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
        iptables; -A KUBE-EXT-.*guarded.*MARK-MASQ.*; guarded at .* lacks the rule that masquerades its clients
        iptables; -A KUBE-SEP-.*guarded.*MARK-MASQ.*; guarded at .* a backend that reaches itself
        iptables; -A KUBE-SVC-.* ! -s .*guarded.*; guarded at 198.19.* clients outside the pod range
        iptables; -A KUBE-SVC-.*--rcheck.*; guarded at .* for only some of its backends
        iptables; -A KUBE-FW-.* -s 192.0.2.3.*; guarded at 198.18.1.9.* keeps out 192.0.2.3.*
        iptables; -A KUBE-PROXY-FIREWALL .*; guarded at 198.18.1.9.* drops clients outside.*
        iptables; -A KUBE-SERVICES .*empty has no endpoints.*; empty at 198.19.* no rule rejects.*
        iptables; -A KUBE-EXTERNAL-SERVICES .*empty has no endpoints.*addrtype.*; empty at IPv4 NodePort.* no rule rejects.*
        iptables; -A KUBE-SERVICES .*local has no local.*; local at 198.19.* no rule rejects.*
        iptables; -A KUBE-POSTROUTING .*MASQUERADE.*; MASQUERADE rule in nat KUBE-POSTROUTING is missing
        iptables; -A KUBE-MARK-MASQ .*; MARK rule in nat KUBE-MARK-MASQ is missing
        iptables; -A INPUT .*KUBE-PROXY-FIREWALL; jump from filter INPUT to KUBE-PROXY-FIREWALL is missing
        nftables; '\\t\\tjump mark-for-masquerade'; lacks the rule that masquerades its clients
        nftables; '\\t\\tip saddr 198.18.210.\\d+ jump mark.*'; a backend that reaches itself
        nftables; '\\t\\tip daddr .* ip saddr != .*'; clients outside the pod range
        nftables; '\\t\\tupdate @affinity.*'; guarded at .* for only some of its backends
        nftables; '\\t\\tip saddr != \\{.*'; guarded at 198.18.1.9.* lets in 0.0.0.0.*
        nftables; '\\d+.\\d+.1.3 . tcp . 80 comment .*'; empty at 198.18.1.3.* no rule rejects.*
        nftables; '\\t\\treject(?=\\n)'; rule of the chain reject-chain is missing
        nftables; '\\t\\tmasquerade fully-random'; rule of the chain masquerading is missing
        nftables; '\\t\\tmeta mark & 0x00004000 == 0x00000000 return'; rule that keeps unmarked packets from being masqueraded is missing
        nftables; '.*vmap @firewall-ips'; rule that reads the map firewall-ips is missing
        """)
    void oneRemovedRuleIsNamed(String mode, String rule, String difference) {
        assertThat(differences(mode, rules -> rules.replaceFirst(rule, "")))
                .isNotEmpty()
                .allMatch(text -> text.matches(".*" + difference));
    }

    /** That is how an update in flight is told from a loss, also at the moment of a flush. */
    @ParameterizedTest
    @CsvSource({"iptables, -A POSTROUTING .*KUBE-POSTROUTING", "nftables, .*jump masquerading"})
    void aServicesRulesStillFitItWhenAHookIsLost(String mode, String hook) {
        KernelRoutes kernel = kernel(mode, rules -> rules.replaceFirst(hook, ""));

        assertThat(kernel.missingHooks()).hasSize(1);
        assertThat(Maps.filterKeys(api(mode).routes(), frontend -> frontend.family() == IpFamily.IPv4))
                .isNotEmpty()
                .allSatisfy((frontend, route) ->
                        assertThat(Route.accepts(route, frontend, kernel)).isTrue());
    }

    @ParameterizedTest
    @ValueSource(strings = {"iptables", "nftables"})
    void aRangeThatCannotBeReadSparesOnlyTheLoadBalancersOptions(String mode) {
        guarded().getLoadBalancerSourceRanges().add("0000000010.0.0.0/8");
        assertThat(differences(mode, rules -> rules)).isEmpty();

        guarded().setSessionAffinity("None");
        assertThat(differences(mode, rules -> rules))
                .hasSize(3)
                .allMatch(text -> text.endsWith("affinity that it should not") && !text.contains("198.18.1.9"));
    }

    @Test
    void aRangeOfEveryAddressIsNotCompared() {
        guarded().getLoadBalancerSourceRanges().add("0.0.0.0/0");
        assertThat(differences("iptables", rules -> rules)).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"iptables", "nftables"})
    void aChangeThatKubeProxyHasNotFollowedIsNamed(String mode) {
        guarded().getLoadBalancerSourceRanges().remove("203.0.113.0/24");
        assertThat(differences(mode, rules -> rules)).singleElement().asString().contains("lets in 203.0.113.0");

        guarded().setSessionAffinity("None");
        assertThat(differences(mode, rules -> rules))
                .hasSize(4)
                .allMatch(text -> text.endsWith("affinity that it should not"));
    }

    /** The address keeps the rules that were written for it as a VIP. */
    private void giveGuardedIpModeProxy(int minor, boolean readsIpMode) {
        services.stream()
                .filter(service -> service.getMetadata().getName().equals("guarded"))
                .flatMap(service -> service.getStatus().getLoadBalancer().getIngress().stream())
                .forEach(ingress -> ingress.setIpMode("Proxy"));
        settings = new ProxySettings(
                minor, settings.mode(), readsIpMode, false, settings.detectsPods(), null, settings.addresses());
    }

    private static String withoutGuardedsBalancer(String rules) {
        return rules.replaceAll("-A .* -d 198.18.1.9/32 .*\n", "");
    }

    @ParameterizedTest
    @ValueSource(ints = {29, 31})
    void aKubeProxyThatDoesNotReadIpModeMustServeAProxiedAddress(int minor) {
        giveGuardedIpModeProxy(minor, false);

        assertThat(differences("iptables", rules -> rules)).isEmpty();
        assertThat(differences("iptables", RouteOptionsTest::withoutGuardedsBalancer))
                .containsExactly("flushpoint/guarded at 198.18.1.9:80/TCP has no rules");
        assertThat(differences("iptables", rules -> rules.replaceFirst("-A KUBE-FW-.* -s 192.0.2.3.*", "")))
                .singleElement()
                .asString()
                .contains("keeps out 192.0.2.3");
    }

    @ParameterizedTest
    @ValueSource(ints = {29, 31, 36})
    void aKubeProxyThatReadsIpModeMustNotServeAProxiedAddress(int minor) {
        giveGuardedIpModeProxy(minor, true);

        assertThat(differences("iptables", RouteOptionsTest::withoutGuardedsBalancer))
                .isEmpty();
        assertThat(differences("iptables", rules -> rules))
                .singleElement()
                .asString()
                .startsWith("flushpoint/guarded at 198.18.1.9:80/TCP still leads to");
    }

    @ParameterizedTest
    @CsvSource({
        "198.18.1.9,             192.0.2.0/24,            true",
        "198.18.1.9,             0.0.0.0/0,               false",
        "198.18.1.9,             192.0.2.0/24 0.0.0.0/0,  false",
        "198.18.1.9,             0.0.0.0/1 128.0.0.0/1,   false",
        "198.18.1.9,             ::/0,                    false",
        "198.18.1.9,             2001:db8::/32,           false",
        "198.18.1.9,             192.0.2.0/24 ::/0,       true",
        "198.18.1.9,             0000000010.0.0.0/8,      true",
        "2001:2:1::9,            2001:db8::/32 ::/0,      false",
        "198.18.1.9 2001:2:1::9, 0.0.0.0/0 2001:db8::/32, true"
    })
    void rangesAreAFirewallOnlyIfTheyKeepSomeoneOut(String balancers, String ranges, boolean firewalled) {
        Service service = new ServiceBuilder()
                .withNewMetadata()
                .withNamespace("shop")
                .withName("web")
                .endMetadata()
                .withNewSpec()
                .withClusterIPs("198.19.0.20", "2001:2:0:1::20")
                .withLoadBalancerSourceRanges(ranges.split(" "))
                .endSpec()
                .withNewStatus()
                .withNewLoadBalancer()
                .withIngress(Stream.of(balancers.split(" "))
                        .map(ip -> new LoadBalancerIngressBuilder().withIp(ip).build())
                        .toList())
                .endLoadBalancer()
                .endStatus()
                .build();

        assertThat(ServiceInfo.of(service).firewalled()).isEqualTo(firewalled);
    }
}
