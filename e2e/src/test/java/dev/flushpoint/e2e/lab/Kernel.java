package dev.flushpoint.e2e.lab;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.Multimap;
import com.google.common.collect.Multimaps;
import dev.flushpoint.api.Names;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServicePort;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The tests' own reading of a node's rules. It shares no code with the agent. */
public record Kernel(String node, String iptables, String nftables) {
    private static final Pattern KUBE_PROXY = Pattern.compile(
            "^(:|-A )KUBE-(SERVICES|EXTERNAL-SERVICES|NODEPORTS|FORWARD|POSTROUTING|MARK-MASQ|PROXY-|(SVC|SVL|SEP|EXT|FW)-)");
    private static final Pattern HOOK_OR_HEADING =
            Pattern.compile("\"(kubernetes|kube-proxy) |KUBE-FIREWALL|^[*]|^COMMIT|^:[A-Z]+ ACCEPT");
    private static final Pattern BACKEND = Pattern.compile("(?:--to-destination|dnat to) (\\S+)");
    private static final Pattern JUMP = Pattern.compile("(?:-j|goto) ((?:KUBE-SEP|endpoint)-[^\\s,]+)");
    private static final Pattern CHAIN = Pattern.compile("-A (\\S+) .*|chain (\\S+) \\{(?s:.*?)\n\t}");
    private static final Pattern IPTABLES_DISPATCH =
            Pattern.compile("-A KUBE-SERVICES -d (\\S+)/\\d+ -p (\\w+) .*--dport (\\d+) -j (KUBE-SVC\\S+)");
    private static final Pattern NFTABLES_DISPATCH =
            Pattern.compile("\\s(\\S++) \\. (\\w+) \\. (\\d+) : goto (service-[^\\s,]+)");
    private static final Pattern STALE_CHAIN = Pattern.compile("\tchain \\S+/\\S+ \\{\n\t}\n");

    public static Kernel of(String node) {
        String[] parts = Lab.shell(node, """
                for tool in iptables-nft ip6tables-nft iptables-legacy ip6tables-legacy; do $tool-save 2>/dev/null | sed "s/^[*].*/& $tool/"; done
                echo '@@@'
                nft list tables | grep -E ' (kube-proxy|host-firewall)$' | sort | while read -r table; do nft --stateless list $table; done
                """).ok().split("@@@\n", -1);
        return new Kernel(node, parts[0].replaceAll("(?m)^#.*\n| \\[\\d+:\\d+]$", ""), parts[1]);
    }

    /**
     * Reads the rules once they match the API. kube-proxy may be a moment behind a test's last change; the wait is
     * shorter than its timers.
     */
    public static Kernel settled(String node) {
        return settled(node, Duration.ofSeconds(4));
    }

    public static Kernel settled(String node, Duration limit) {
        AtomicReference<Kernel> seen = new AtomicReference<>();
        await().pollInSameThread().pollDelay(Duration.ZERO).atMost(limit).untilAsserted(() -> {
            assertNoSyncPending(node);
            seen.updateAndGet(_ -> of(node)).assertMatchesApi();
        });
        return seen.get();
    }

    /**
     * Checks in kube-proxy's metrics, if they are at the usual address, that each family has synced since its last
     * change.
     */
    public static void assertNoSyncPending(String node) {
        List<Double> times = Lab.on(node, "curl", "--silent", "http://127.0.0.1:10249/metrics")
                .output()
                .lines()
                .filter(line -> line.matches("kubeproxy_sync_proxy_rules_last_(queued_)?timestamp.*"))
                .map(line -> Double.parseDouble(line.substring(line.lastIndexOf(' ') + 1)))
                .toList();
        int families = times.size() / 2;
        IntStream.range(0, families)
                .forEach(family -> assertThat(times.get(families + family))
                        .as("the last sync on %s", node)
                        .isGreaterThan(times.get(family)));
    }

    /** kube-proxy takes the lock for a moment at each sync. */
    public static boolean xtablesLockIsFree(String node) {
        return Lab.on(node, "flock", "--wait", "0.5", "/run/xtables.lock", "true")
                        .exitCode()
                == 0;
    }

    /**
     * The chains and rules that are not kube-proxy's.
     *
     * @param withHooks whether to keep kube-proxy's hooks and the tables' headings, so that the hooks' places count too
     */
    public List<String> foreign(boolean withHooks) {
        return Stream.concat(
                        iptables.lines()
                                .filter(line -> !KUBE_PROXY.matcher(line).find())
                                .filter(line -> withHooks
                                        || !HOOK_OR_HEADING.matcher(line).find()),
                        nftables.replaceAll("(?ms)^table ip6? kube-proxy \\{.*?^}\n", "")
                                .lines())
                .toList();
    }

    /** Without the chains, rules and elements of the Services whose names match. */
    public Kernel without(String services) {
        Pattern named = Pattern.compile(services);
        Set<String> chains = iptables.lines()
                .filter(named.asPredicate())
                .flatMap(line -> find(Pattern.compile("(KUBE-(?:SVC|SEP|EXT)-\\w+)"), line))
                .collect(Collectors.toSet());
        return new Kernel(
                node,
                iptables.lines()
                        .filter(named.asPredicate()
                                .negate()
                                .and(line -> chains.stream().noneMatch(line::contains)))
                        .collect(Collectors.joining("\n", "", "\n")),
                nftables.replaceAll("(?ms)^\tchain \\S*(?:%s).*?^\t}\n\n?".formatted(services), "")
                        .replaceAll("(?ms)^\t(set cluster-ips|map no-endpoint-services) .*?^\t}\n", "")
                        .lines()
                        .filter(named.asPredicate().negate())
                        .collect(Collectors.joining("\n")));
    }

    /**
     * Every line, in an order that does not depend on how kube-proxy walked its maps. The empty chains of a deleted
     * Service are left out: nftables mode removes those at some later sync.
     */
    public List<String> everything() {
        return (iptables + STALE_CHAIN.matcher(nftables).replaceAll(""))
                .lines()
                .flatMap(line -> Stream.of(line.split(",")))
                .map(line -> line.replaceAll("elements = \\{| }$", "").strip())
                .filter(line -> !line.isEmpty())
                .sorted()
                .toList();
    }

    /** Checks that each ClusterIP leads to exactly the API's ready endpoints. */
    public void assertMatchesApi() {
        Map<String, Set<String>> backends = backends();
        Multimap<String, EndpointSlice> byService = Multimaps.index(
                Lab.API
                        .discovery()
                        .v1()
                        .endpointSlices()
                        .inAnyNamespace()
                        .list()
                        .getItems(),
                slice -> slice.getMetadata().getNamespace() + "/"
                        + slice.getMetadata().getLabels().get(Names.SERVICE_NAME));
        for (Service service : Lab.API.services().inAnyNamespace().list().getItems()) {
            Collection<EndpointSlice> slices = byService.get(Cache.metaNamespaceKeyFunc(service));
            for (String ip : service.getSpec().getClusterIPs().stream()
                    .filter(ip -> !ip.equals("None"))
                    .toList()) {
                for (ServicePort port : service.getSpec().getPorts()) {
                    String frontend =
                            "%s %s %d".formatted(ip, port.getProtocol().toLowerCase(Locale.ROOT), port.getPort());
                    assertThat(backends.getOrDefault(frontend, Set.of()))
                            .as("%s:%d on %s", service.getMetadata().getName(), port.getPort(), node)
                            .isEqualTo(ready(slices, ip.contains(":"), port));
                }
            }
        }
    }

    private static Set<String> ready(Collection<EndpointSlice> slices, boolean six, ServicePort port) {
        return slices.stream()
                .filter(slice -> slice.getAddressType().equals(six ? "IPv6" : "IPv4")
                        && slice.getEndpoints() != null
                        && slice.getPorts() != null)
                .flatMap(slice -> slice.getPorts().stream()
                        .filter(own -> own.getName().equals(requireNonNullElse(port.getName(), "")))
                        .flatMap(own -> slice.getEndpoints().stream()
                                .filter(endpoint -> endpoint.getConditions() == null
                                        || !Boolean.FALSE.equals(
                                                endpoint.getConditions().getReady()))
                                .map(endpoint -> (six ? "[%s]:%d" : "%s:%d")
                                        .formatted(endpoint.getAddresses().getFirst(), own.getPort()))))
                .collect(Collectors.toSet());
    }

    /** By "address protocol port", where each ClusterIP leads. */
    private Map<String, Set<String>> backends() {
        Map<String, String> chains = CHAIN.matcher(iptables + nftables)
                .results()
                .collect(Collectors.groupingBy(
                        match -> requireNonNullElse(match.group(1), match.group(2)),
                        Collectors.mapping(MatchResult::group, Collectors.joining("\n"))));
        return Stream.concat(
                        IPTABLES_DISPATCH.matcher(iptables).results(),
                        NFTABLES_DISPATCH.matcher(nftables).results())
                .collect(Collectors.groupingBy(
                        match -> String.join(" ", match.group(1), match.group(2), match.group(3)),
                        Collectors.flatMapping(
                                match -> find(JUMP, chains.getOrDefault(match.group(4), ""))
                                        .flatMap(endpoint -> find(BACKEND, chains.getOrDefault(endpoint, "")))
                                        .filter(backend -> backend.startsWith("[")
                                                == match.group(1).contains(":")),
                                Collectors.toSet())));
    }

    private static Stream<String> find(Pattern pattern, String text) {
        return pattern.matcher(text).results().map(match -> match.group(1));
    }
}
