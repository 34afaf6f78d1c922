package dev.flushpoint.agent.watch.drift;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Strings;
import com.google.common.collect.Maps;
import dev.flushpoint.agent.Captured;
import dev.flushpoint.agent.KernelFixture;
import dev.flushpoint.agent.MonitorLoop;
import dev.flushpoint.agent.proxy.ScriptedProxy;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Route;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Flushes, changes of the API, kube-proxy's syncs, lost notifications, failing tools and a stalled API server, in a
 * seeded order, between single steps of the agent's loops. The test writes the syncs, in kube-proxy's form.
 */
class DriftSimulationTest extends KernelFixture {
    private static final int SERVICES = 4;
    private static final int EVENTS = 120;

    /** By Service, its backends in the API. No address is used twice, so a stale one always shows. */
    private final Map<Integer, List<String>> backends = new HashMap<>();

    private final Set<Integer> unsynced = new TreeSet<>();
    private final List<String> log = new ArrayList<>();
    private Random random;
    private WatchedNode node;
    private int addresses;

    private static Frontend frontend(int service) {
        return Captured.tcp("198.19.9." + (service + 1), 80);
    }

    private static String chain(int service) {
        return "service-AAAAAAAA-sim/s" + service + "/tcp/";
    }

    private String rulesOf(int service) {
        StringBuilder script = new StringBuilder();
        StringJoiner choices = new StringJoiner(", ");
        for (String address : backends.get(service)) {
            String endpoint = "endpoint-AAAAAAAA-sim/s%d/tcp/__%s/8080".formatted(service, address);
            script.append(write(endpoint, "meta l4proto tcp dnat to " + address + ":8080"));
            choices.add(backends.get(service).indexOf(address) + " : goto " + endpoint);
        }
        return script
                + write(
                        chain(service),
                        "numgen random mod %d vmap { %s }"
                                .formatted(backends.get(service).size(), choices))
                + "add element ip kube-proxy service-ips { 198.19.9.%d . tcp . 80 : goto %s }\n"
                        .formatted(service + 1, chain(service));
    }

    private static String write(String chain, String rule) {
        return "add chain ip kube-proxy %1$s\nflush chain ip kube-proxy %1$s\nadd rule ip kube-proxy %1$s %2$s\n"
                .formatted(chain, rule);
    }

    /** A child of this process counts as kube-proxy's tool, and a shell's child as someone else's. */
    private static boolean nft(String script) {
        try {
            TOOLS.run(
                    script.startsWith("add ") ? List.of("nft", "-f", "-") : List.of("sh", "-c", "nft -f - && :"),
                    script);
            return true;
        } catch (SystemException missingObject) {
            return false;
        }
    }

    private void fullSync() {
        loadNftables(Captured.text("nftables-ipv4.txt")
                + backends.keySet().stream().map(this::rulesOf).collect(Collectors.joining()));
        synced();
    }

    private void partialSync() {
        if (nft(unsynced.stream().map(this::rulesOf).collect(Collectors.joining()))) {
            synced();
        }
    }

    private void synced() {
        unsynced.clear();
        if (node != null) {
            node.proxy.syncs++;
            node.proxy.lastQueued = node.proxy.lastSynced = System.currentTimeMillis() / 1000.0 + 3600;
        }
    }

    private void replaceABackend(int service) {
        List<String> now = new ArrayList<>(backends.getOrDefault(service, List.of("198.18.30." + ++addresses)));
        now.add("198.18.30." + ++addresses);
        backends.put(service, now.subList(now.size() - 2, now.size()));
        unsynced.add(service);
    }

    private void changeTheApi(int service) {
        replaceABackend(service);
        DesiredRoutes before = node.cache.table().orElseThrow();
        Map<Frontend, Route> routes = new HashMap<>(before.routes());
        Set<InetSocketAddress> wanted = backends.get(service).stream()
                .map(address -> Frontend.backend(address + ":8080"))
                .collect(Collectors.toSet());
        routes.put(frontend(service), new Route("sim/s" + service, wanted, wanted, false));
        node.cache.set(new DesiredRoutes(routes, Set.of(), List.of(), 0));
        node.proxy.lastQueued = node.proxy.lastSynced + 1;
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4})
    void noRepairDoesHarmAndEveryLossIsRepaired(int seed) {
        random = new Random(seed);
        ScriptedProxy proxy = nftables();
        IntStream.range(0, SERVICES).forEach(this::replaceABackend);
        fullSync();
        try (WatchedNode started = new WatchedNode(proxy, true, folder, DataplaneStatus.EMPTY)) {
            node = started;
            node.cluster.onChange = this::fullSync;
            IntStream.range(0, SERVICES).forEach(this::changeTheApi);
            fullSync();
            assertThat(node.settle()).isEqualTo("InSync");

            IntStream.range(0, EVENTS).forEach(_ -> next());
            assertThat(node.metrics.counter("flushpoint.repairs").count())
                    .as("repairs")
                    .isGreaterThan(1);

            node.apiStalled = false;
            node.cluster.leaseIsFree = true;
            node.losesNotifications = false;
            proxy.toolsFail = false;
            partialSync();
            for (int i = 0; i < 6; i++) {
                node.run(Duration.ofSeconds(30), node.repairs(), node.checks(), node.resyncs());
            }
            assertThat(node.cache.table().orElseThrow().differences(node.routes()))
                    .as("%s", log)
                    .isEmpty();
            assertThat(node.settle()).as("%s", log).isEqualTo("InSync");
        }
    }

    private void next() {
        int service = random.nextInt(SERVICES);
        int event = random.nextInt(24);
        log.add(event + "/" + service);
        switch (event) {
            case 0 -> nft("flush table ip kube-proxy");
            case 1 -> nft("delete table ip kube-proxy");
            case 2 -> nft("flush chain ip kube-proxy " + chain(service));
            case 3 -> nft("delete element ip kube-proxy service-ips { 198.19.9.%d . tcp . 80 }".formatted(service + 1));
            case 4, 5, 6 -> changeTheApi(service);
            case 7, 8, 9 -> partialSync();
            case 10 -> node.losesNotifications ^= true;
            case 11 -> node.proxy.toolsFail ^= true;
            case 12 -> node.cluster.leaseIsFree = !(node.apiStalled ^= true);
            case 13 ->
                Optional.ofNullable(node.apiStalled ? null : node.questions.poll())
                        .ifPresent(Runnable::run);
            case 14, 15 -> node.proxy.clock.sleep(Duration.ofMillis(random.nextInt(20_000)));
            case 16 -> stepSafely(node.resyncs());
            case 17, 18, 19 -> stepSafely(node.checks());
            default -> stepSafely(node.repairs());
        }
    }

    private Map<Integer, String> serviceChains() {
        String table = TOOLS.run("nft", "list ruleset");
        return Maps.toMap(
                backends.keySet(),
                service -> Pattern.compile(Pattern.quote("chain " + chain(service)) + " \\{\\s*(numgen.*)?")
                        .matcher(table)
                        .results()
                        .map(found -> Strings.nullToEmpty(found.group(1)))
                        .findFirst()
                        .orElse(""));
    }

    private void stepSafely(MonitorLoop loop) {
        Map<Integer, String> before = serviceChains();
        long syncs = node.proxy.syncs;
        node.proxy.clock.sleep(Duration.ofMillis(50));
        node.step(loop);
        serviceChains().forEach((service, rule) -> {
            if (node.proxy.syncs == syncs && !rule.equals(before.get(service))) {
                assertThat(before.get(service))
                        .as("what the repair wrote over, after %s", log)
                        .isEmpty();
                assertThat(Pattern.compile("__([\\d.]+)")
                                .matcher(rule)
                                .results()
                                .map(found -> found.group(1)))
                        .as("the backends that it brought back, after %s", log)
                        .isSubsetOf(backends.get(service));
            }
        });
    }
}
