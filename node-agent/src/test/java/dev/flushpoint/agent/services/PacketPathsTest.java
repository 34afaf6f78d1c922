package dev.flushpoint.agent.services;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.agent.Captured;
import dev.flushpoint.dataplane.iptables.Iptables;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.nftables.Nftables;
import dev.flushpoint.dataplane.rules.AddressRanges;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Difference;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.ProxySettings;
import dev.flushpoint.dataplane.rules.RulePath;
import dev.flushpoint.dataplane.rules.Snapshot;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import java.net.InetAddress;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Where packets end in rules that real kube-proxy wrote, as they are and after an edit. */
class PacketPathsTest {
    private static final Frontend LOCAL_NODE_PORT = Captured.tcp(null, 32112);
    private static final Frontend KUBERNETES = Captured.tcp("198.19.0.1", 443);

    private ProxySettings settings = Captured.SETTINGS;
    private String capture = "options";

    private void use136() {
        capture = "1.36";
        settings = new ProxySettings(
                36, ProxySettings.Mode.iptables, true, false, settings.detectsPods(), null, settings.addresses());
    }

    private void restrictNodePorts(String... ranges) {
        settings = new ProxySettings(
                34,
                ProxySettings.Mode.iptables,
                true,
                false,
                settings.detectsPods(),
                List.of(ranges),
                settings.addresses());
    }

    private Snapshot rules(String mode, String pattern, String replacement) {
        String dump = Captured.text(capture + "-" + mode + ".txt");
        String edited = dump.replaceAll(pattern, replacement);
        assertThat(pattern.isEmpty() || !edited.equals(dump))
                .as("%s matches", pattern)
                .isTrue();
        return (mode.equals("iptables")
                        ? new Iptables(null, IpFamily.IPv4, Iptables.Backend.nft)
                        : new Nftables(null, IpFamily.IPv4))
                .load(edited);
    }

    private DesiredRoutes api(String mode) {
        String file = capture + "-services.jsonl";
        return DesiredRoutesBuilder.of(
                new ProxyNode("worker-" + mode, ""),
                Captured.objects(file, Service.class).stream()
                        .map(ServiceInfo::of)
                        .toList(),
                Captured.objects(file, EndpointSlice.class).stream()
                        .map(EndpointSliceInfo::of)
                        .toList());
    }

    private List<String> differences(String mode, String pattern, String replacement) {
        KernelRoutes kernel = rules(mode, pattern, replacement).table(settings);
        assertThat(api(mode).unknownRules(kernel)).isEmpty();
        return Difference.texts(api(mode).differences(kernel)).toList();
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
        nftables; '\\t\\telements = \\{ 198.18.0.12 }\\n'; ''; NodePort .* (has no rules|no rule rejects.*)
        nftables; '\\{ 198.18.0.12 }'; '{ 198.18.77.7 }'; NodePort .* (has no rules|no rule rejects.*)
        iptables; '-A KUBE-SERVICES (.*) -m addrtype --dst-type LOCAL'; '-A KUBE-SERVICES -d 198.18.77.7/32 $1'; NodePort .* has no rules.*
        nftables; '(hook prerouting priority dstnat.*\\s+)jump services'; $1counter; hook nat prerouting is missing
        nftables; '(hook output priority -100.*\\s+)jump services'; '$1meta l4proto udp jump services'; hook nat output is missing
        iptables; '-A OUTPUT (.*portals" -j KUBE-SERVICES\\n-A POSTROUTING)'; '-A OUTPUT -p udp $1'; hook nat OUTPUT is missing
        iptables; '-A KUBE-SERVICES -d 198.19.0.1/32'; '-A KUBE-SERVICES -s 10.0.0.0/8 -d 198.19.0.1/32'; kubernetes at .* has no rules for clients outside the cluster
        iptables; '(-A KUBE-SERVICES -d 198.19.0.1/32)'; '$1 -j RETURN\n$1'; kubernetes at .* has no rules
        iptables; '-A KUBE-EXT-.*pod traffic.*\\n'; ''; local at .* has no rules for pods
        nftables; '.*short-circuit local traffic.*\\n'; ''; local at .* has no rules for the node itself
        nftables; '.*masquerade local traffic.*\\n'; ''; local at .* masquerades the node's own connections
        nftables; 'mod 1 (vmap .*kubernetes/tcp)'; 'mod 2 $1'; kubernetes at .* leads some connections of .* to no backend
        iptables; '-A KUBE-EXTERNAL-SERVICES .*no local.*\\n'; ''; local at IPv4 NodePort .* no rule rejects its connections
        iptables; '(kube-dns:dns -> .*") -j'; '$1 -m statistic --mode random --probability 0.00000000000 -j'; kube-dns at .* has no rules
        nftables; '(?=\\tset cluster-ips)'; '\tflags dormant\n'; hook .* is missing
        nftables; '.*jump cluster-ips-check\\n'; ''; rule that reads the set cluster-ips is missing
        iptables; '-A KUBE-FORWARD .*--mark.*\\n'; ''; ACCEPT rule with --mark in filter KUBE-FORWARD is missing
        iptables; '--set-xmark 0x4000/0x4000'; '--set-xmark 0x2000/0x2000'; lacks the rule that masquerades .*
        """)
    void aRuleThatIsThereAndDoesNotMatchIsDrift(String mode, String pattern, String replacement, String difference) {
        assertThat(differences(mode, pattern, replacement))
                .isNotEmpty()
                .allMatch(text -> text.matches(".*" + difference));
    }

    @Test
    void aNodeWithNoAddressInTheRangesHasNoNodePorts() {
        String jump = "-A KUBE-SERVICES .*-j KUBE-NODEPORTS\n";
        restrictNodePorts("198.18.99.0/24");
        assertThat(differences("iptables", jump, "")).isEmpty();
        assertThat(settings.whyNoNodePorts(IpFamily.IPv4))
                .hasValueSatisfying(why -> assertThat(why).contains("198.18.99.0/24"));
        assertThat(settings.whyNoNodePorts(IpFamily.IPv6)).isEmpty();

        restrictNodePorts("198.18.99.0/24", "198.18.0.0/24");
        assertThat(differences("iptables", jump, "")).isNotEmpty();
    }

    @Test
    void anAddressThatHasMovedHereSinceTheLastFullSyncIsNotRequired() {
        restrictNodePorts("198.18.0.0/24");
        assertThat(differences("nftables", "", "")).isEmpty();

        restrictNodePorts("198.18.0.11/32", "198.18.0.12/32");
        assertThat(differences("nftables", "", "")).isNotEmpty();
    }

    @Test
    void nftablesModeEnforcesSourceRangesAlsoWithNoBackend() {
        settings = new ProxySettings(
                34, ProxySettings.Mode.nftables, true, false, settings.detectsPods(), null, settings.addresses());
        DesiredRoutes api = DesiredRoutesBuilder.of(
                new ProxyNode("worker-nftables", ""),
                Captured.objects("options-services.jsonl", Service.class).stream()
                        .filter(service -> service.getMetadata().getName().equals("empty"))
                        .map(service -> service.edit()
                                .editSpec()
                                .withLoadBalancerSourceRanges("192.0.2.0/24")
                                .endSpec()
                                .build())
                        .map(ServiceInfo::of)
                        .toList(),
                List.of());

        assertThat(api.differences(rules("nftables", "", "").table(settings)))
                .filteredOn(difference -> difference.service() != null)
                .extracting(Difference::text)
                .singleElement()
                .asString()
                .contains("198.18.1.10", "drops clients outside");
    }

    @Test
    void onlyTheRunningVersionsBaseChainsCount() {
        String retired =
                "\tchain filter-prerouting {\n\t\ttype filter hook prerouting priority -110; policy accept;\n%s\t}\n";
        assertThat(differences("nftables", "\tchain nat-output", retired.formatted("") + "$0"))
                .isEmpty();
        assertThat(differences(
                        "nftables",
                        "(?s)\tchain filter-prerouting-pre-dnat.*(\tchain nat-prerouting)",
                        retired.formatted("\t\tcounter\n") + "$1"))
                .containsExactly("the IPv4 hook filter is missing");
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
        nftables; 'numgen random mod 1 vmap .*kubernetes/tcp.*'; 'dnat ip to numgen random mod 3 map @backends'
        nftables; 'dnat to 198.18.0.1:6443'; 'dnat ip to ip daddr . tcp dport . numgen random mod 1 map @endpoints-tcp'
        iptables; '(kubernetes:https -> .*") -j'; '$1 -m statistic --mode nth --every 2 -j'
        iptables; '(-A KUBE-SERVICES -d 198.19.0.1/32)'; '$1 -m owner --uid-owner 7 -j RETURN\n$1'
        """)
    void aRuleThatIsNotUnderstoodMakesOnlyItsServiceUnknown(String mode, String pattern, String replacement) {
        Snapshot rules = rules(mode, pattern, replacement);

        assertThat(api(mode).differences(rules.table(settings))).isEmpty();
        assertThat(api(mode).unknownRules(rules.table(settings))).containsOnlyKeys("default/kubernetes");
        assertThat(rules.trace(KUBERNETES, settings).steps().getLast()).startsWith("a rule that is not understood");
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
        iptables; '(-A KUBE-EXT-\\w+) -s 198.18.128.0/17'; '$1 -i azv+'; dropped in filter KUBE-EXTERNAL-SERVICES
        nftables; 'ip saddr 198.18.128.0/17 goto'; 'iifname "azv*" goto'; dropped in nodeport-endpoints-check
        """)
    void anOutsideClientDoesNotComeFromAPodsInterface(String mode, String pattern, String replacement, String end) {
        RulePath path = rules(mode, pattern, replacement).trace(LOCAL_NODE_PORT, settings);

        assertThat(path.shares()).isEmpty();
        assertThat(path.steps()).endsWith(end);
        assertThat(path.masquerade()).isEqualTo(RulePath.Masquerade.Nobody);
        assertThat(differences(mode, pattern, replacement)).isEmpty();
    }

    @Test
    void aPathEndsWhereThePacketWould() {
        assertThat(rules("iptables", "-A KUBE-SERVICES .*-j KUBE-NODEPORTS\n", "")
                        .trace(Captured.tcp(null, 30842), settings)
                        .steps())
                .containsExactly("hook nat PREROUTING", "chain KUBE-SERVICES", "no rule translates it");
        assertThat(rules("nftables", ".*vmap @service-.*\n", "")
                        .trace(KUBERNETES, settings)
                        .steps())
                .containsExactly("hook nat prerouting", "chain services", "rejected in cluster-ips-check");
    }

    @ParameterizedTest
    @ValueSource(strings = {"iptables", "nftables"})
    void aPathThroughSourceRangesAndAffinityGivesEachBackendItsShare(String mode) {
        RulePath path = rules(mode, "", "").trace(Captured.tcp("198.18.1.9", 80), settings);

        assertThat(path.shares().values()).containsExactly(0.5, 0.5);
        assertThat(path.affinity()).isTrue();
        assertThat(path.masquerade()).isEqualTo(RulePath.Masquerade.Everyone);
    }

    @ParameterizedTest
    @ValueSource(strings = {"iptables", "nftables"})
    void what136WroteIsInSyncAndMasqueradesOutsideClients(String mode) {
        use136();
        RulePath path = rules(mode, "", "").trace(KUBERNETES, settings);

        assertThat(differences(mode, "", "")).isEmpty();
        assertThat(path.shares()).containsExactly(Map.entry(Frontend.backend("198.18.0.1:6443"), 1.0));
        assertThat(path.masquerade()).isEqualTo(RulePath.Masquerade.ClientsOutsideThePodRange);
    }

    @Test
    void the136SetsAreCompared() {
        use136();

        assertThat(rules("nftables", " ip saddr != 198.18.128.0/17", "")
                        .trace(KUBERNETES, settings)
                        .masquerade())
                .isEqualTo(RulePath.Masquerade.Everyone);
        assertThat(differences("nftables", ".*\\{ 198.18.212.3 \\. 198.*\n", ""))
                .singleElement()
                .asString()
                .contains("web-nftables", "reaches itself");
        assertThat(differences("nftables", "\\{ 198.19.0.1, ", "{ "))
                .singleElement()
                .asString()
                .contains("kubernetes", "outside the pod range");
    }

    @Test
    void theChainThatAnUpgradeTo136LeavesBehindMayBeEmpty() {
        use136();

        assertThat(differences("nftables", "\tchain reject-chain", "\tchain mark-for-masquerade {\n\t}\n$0"))
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "::ffff:192.0.2.0/120, IPv4, 192.0.2.9",
        "::ffff:192.0.2.0/24, IPv6, ::9",
        "192.000.002.077/24, IPv4, 192.0.2.9"
    })
    void aSourceRangeIsReadAsKubeProxyReadsIt(String range, IpFamily family, String inside) {
        assertThat(IpFamily.values())
                .filteredOn(each -> !AddressRanges.parse(each, List.of(range)).isEmpty())
                .containsExactly(family);
        assertThat(AddressRanges.parse(family, List.of(range)).contains(InetAddress.ofLiteral(inside)))
                .isTrue();
    }

    @Test
    void thePlainDnatThat137WritesForOneBackendIsRead() {
        use136();

        assertThat(differences(
                        "nftables", "dnat ip to numgen random mod 1 map \\{ 0 : (\\S+) \\. (\\d+) }", "dnat to $1:$2"))
                .isEmpty();
    }
}
