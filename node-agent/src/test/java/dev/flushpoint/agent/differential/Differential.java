package dev.flushpoint.agent.differential;

import com.google.common.base.Ascii;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.flushpoint.agent.RepairCoordinator;
import dev.flushpoint.agent.proxy.HostProxyFinder;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.ScriptedCache;
import dev.flushpoint.agent.services.DesiredRoutesBuilder;
import dev.flushpoint.agent.services.DirectReads;
import dev.flushpoint.agent.services.EndpointSliceInfo;
import dev.flushpoint.agent.services.InformerServiceCache;
import dev.flushpoint.agent.services.KubernetesClusterApi;
import dev.flushpoint.agent.services.ProxyNode;
import dev.flushpoint.agent.services.ServiceInfo;
import dev.flushpoint.agent.watch.repair.Repairer;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.dataplane.NftCommits;
import dev.flushpoint.dataplane.copy.ChangedObjects;
import dev.flushpoint.dataplane.copy.RuleCopy;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.NetlinkSocket;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Difference;
import dev.flushpoint.dataplane.rules.KernelLock;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.Reading;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.okhttp.OkHttpClientFactory;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;

/**
 * Compares the agent's reading of the rules with real kube-proxy and real packets. It runs on a lab node, where the e2e
 * module's DifferentialTest starts it. Arguments: the node's name, a kubeconfig, the number of cases, and the seed.
 *
 * <p>Each round gives kube-proxy new random Services, which must be in sync. Each case then removes one rule,
 * element or chain. If that is drift, the repair must put back exactly what was there. If it is not, every client's
 * packets must end where they did before.
 */
public final class Differential {
    private static final int CASES_IN_A_ROUND = 10;

    private final KubeProxy proxy;
    private final KubernetesClusterApi cluster;
    private final KernelState kernel;
    private final TestServices services;
    private final RealClients clients;
    private final Repairer repairer;
    private final List<String> failures = new ArrayList<>();
    private final Map<String, Integer> counts = new TreeMap<>();

    private final Map<IpFamily, List<String>> intactLines = new EnumMap<>(IpFamily.class);
    private final ScriptedCache cache = new ScriptedCache();
    private final RuleCopy copy;
    private final NetlinkSocket notifications = new NetlinkSocket(NetlinkSocket.NETFILTER);
    private ChangedObjects changes = new ChangedObjects();
    private Map<IpFamily, Reading> good;
    private DesiredRoutes api;

    private Differential(KubeProxy proxy, KubernetesClusterApi cluster, TestServices services, RealClients clients) {
        this.proxy = proxy;
        this.cluster = cluster;
        this.services = services;
        this.clients = clients;
        kernel = new KernelState(
                proxy.info().mode(), proxy.mode().iptablesBackend().orElse("nft"));
        // This hold leaves out the full sync after a repair, which would hide one that is incomplete.
        RepairCoordinator coordinator = new RepairCoordinator(true, proxy.clock());
        coordinator.hold(new RepairCoordinator.Experiment("differential", true, (_, _) -> true, true, _ -> {}));
        repairer = new Repairer(coordinator, cache, cluster, new SimpleMeterRegistry(), () -> {}, proxy.clock());
        NftCommits commits = new NftCommits(commit -> changes.addAll(commit.changes()));
        notifications.subscribe(NftCommits.GROUP, 64 << 20);
        copy = proxy.modes()
                .copy(
                        proxy.mode(),
                        _ -> {
                            notifications.drain(commits);
                            ChangedObjects taken = changes;
                            changes = new ChangedObjects();
                            return taken;
                        },
                        proxy.clock())
                .orElse(null);
        repairer.follow(proxy, copy);
    }

    /** Reads as the watch does, and requires that to match a listing by kube-proxy's tools. */
    private Reading read(IpFamily family) {
        Reading listed = Reading.of(proxy.dataplane(family).read(), proxy.settings());
        Reading copied = copy == null ? listed : Reading.of(copy.snapshot(copy.refresh(), family), proxy.settings());
        if (!copied.routes().equals(listed.routes())) {
            fail("the copy differs from the listing: "
                    + Maps.difference(
                            copied.routes().frontends(), listed.routes().frontends()));
        }
        return copied;
    }

    private void verify() {
        good = Maps.toMap(List.of(IpFamily.values()), this::read);
        if (copy != null) {
            copy.verified(copy.latest(), good);
        }
    }

    public static void main(String[] arguments) throws IOException {
        String node = arguments[0];
        KernelLock lock =
                new KernelLock(Files.createTempDirectory(Path.of("/run"), "differential"), MonotonicClock.SYSTEM);
        KubernetesClient client = new KubernetesClientBuilder()
                .withConfig(new ConfigBuilder(Config.fromKubeconfig(new File(arguments[1])))
                        .withRequestTimeout(120_000)
                        .build())
                .withHttpClientFactory(new OkHttpClientFactory())
                .build();
        List<String> failures;
        try (client;
                KubeProxy proxy = new HostProxyFinder(10249, Optional.empty(), lock, MonotonicClock.SYSTEM).find();
                TestServices services =
                        new TestServices(client, node, proxy.settings().minor());
                RealClients clients = new RealClients(
                        KubernetesClusterApi.internalAddresses(
                                client.nodes().withName(node).require()),
                        proxy.settings().ipvs())) {
            Differential test = new Differential(
                    proxy,
                    new KubernetesClusterApi(
                            client, new InformerServiceCache(client, node, MonotonicClock.SYSTEM), node, "", ""),
                    services,
                    clients);
            int cases = Integer.parseInt(arguments[2]);
            for (int round = 0; round * CASES_IN_A_ROUND < cases && test.failures.size() < 10; round++) {
                test.round(
                        round,
                        new Random(Long.parseLong(arguments[3]) * 1_000_003 + round * 7919L),
                        Math.min(CASES_IN_A_ROUND, cases - round * CASES_IN_A_ROUND));
            }
            failures = test.failures;
            System.out.printf("%s: %s, %d failures%n", proxy.info().describe(), test.counts, failures.size());
        }
        System.exit(failures.isEmpty() ? 0 : 1);
    }

    /** Not from the cache, which may lag behind the Services that were just made. */
    private DesiredRoutes readApi() {
        KubernetesClient client = cluster.client();
        var all = client.services().inAnyNamespace().withoutLabel(DirectReads.ignoredWith(Service.class));
        var slices = client.resources(EndpointSlice.class)
                .inAnyNamespace()
                .withoutLabel(DirectReads.ignoredWith(EndpointSlice.class));
        return DesiredRoutesBuilder.of(
                ProxyNode.of(client.nodes().withName(cluster.node()).require()),
                all.list().getItems().stream().map(ServiceInfo::of).toList(),
                slices.list().getItems().stream().map(EndpointSliceInfo::of).toList());
    }

    private void round(int round, Random random, int cases) {
        int known = failures.size();
        services.replace(round, random, kernel);
        if (proxy.info().mode() == ProxyInfo.Mode.ipvs) {
            awaitIdleProxy();
        }
        api = readApi();
        cache.set(api);
        intactLines.clear();

        for (IpFamily family : IpFamily.values()) {
            KernelRoutes routes = proxy.routes(family);
            Difference.texts(api.differences(routes)).forEach(text -> fail("false alarm: " + text));
            api.unknownRules(routes).values().forEach(rule -> fail("not understood: " + rule));
        }
        if (round == 0) {
            checkThatClientsSeeABreak();
        }

        for (int i = 0; i < cases && failures.size() == known; i++) {
            IpFamily family = IpFamily.values()[random.nextInt(2)];
            List<List<KernelState.Removal>> kinds = kernel.removals(family);
            List<KernelState.Removal> kind = kinds.get(random.nextInt(kinds.size()));
            remove(kind.get(random.nextInt(kind.size())), family);
        }
        if (failures.size() > known) {
            System.out.printf("The Services of round %d:%n%s%n", round, services.describe());
        }
    }

    /**
     * IPVS mode writes its ipsets and iptables rules after its virtual servers, which on the emulated machine is much
     * later. Its metrics cannot tell that sync's end from the end of the one before, so this waits until it uses no
     * CPU.
     */
    private void awaitIdleProxy() {
        String idle = "ticks() { awk '{ print $14 + $15 + $16 + $17 }' /proc/%1$d/stat; }; start=$(ticks); sleep 3; "
                + "[ $(($(ticks) - start)) -gt 10 ] || pgrep --parent %1$d || echo idle";
        if (!proxy.clock()
                .until(
                        Duration.ofMinutes(3),
                        () -> Shell.run(idle.formatted(proxy.process().pid())).contains("idle"))) {
            throw new IllegalStateException("kube-proxy's sync did not end");
        }
    }

    /** Removes the only backend of a known Service. Without this, clients that see nothing would pass every case. */
    private void checkThatClientsSeeABreak() {
        IpFamily family = IpFamily.IPv4;
        KernelState.Removal removal = kernel.removals(family).stream()
                .flatMap(List::stream)
                .filter(each -> each.what().contains(services.lastBackend()))
                .findFirst()
                .orElseThrow();
        Map<String, Set<String>> intact = observe(List.of(services.last()), family);
        Shell.run(removal.script());
        Map<String, Set<String>> broken = observe(List.of(services.last()), family);
        Shell.run(removal.undo(), removal.saved());
        if (broken.equals(intact)) {
            fail("the clients did not see the loss of %s: %s".formatted(removal.what(), intact));
        }
    }

    private void remove(KernelState.Removal removal, IpFamily family) {
        List<String> before = intactLines.computeIfAbsent(family, kernel::lines);
        List<Service> probed = services.probed(removal.what());
        verify();
        Shell.run(removal.script());
        boolean drift = drifts(family);
        if (drift) {
            repair(family);
            // The watch repairs again if filling the gaps was not enough, and then restores the whole dump.
            if (drifts(family)) {
                repair(family);
            }
        } else {
            Map<String, Set<String>> packets = observe(probed, family);
            Shell.run(removal.undo(), removal.saved());
            Map<String, Set<String>> intact = observe(probed, family);
            if (!packets.equals(intact)) {
                fail("missed break: %s; before and after: %s"
                        .formatted(
                                removal.what(), Maps.difference(intact, packets).entriesDiffering()));
            }
        }
        List<String> after = kernel.lines(family);
        if (!after.equals(before)) {
            fail("not put back: %s; changed: %s"
                    .formatted(removal.what(), Sets.symmetricDifference(Set.copyOf(before), Set.copyOf(after))));
        }
        counts.merge(drift ? "drift" : "no drift", 1, Integer::sum);
        System.out.println((drift ? "drift: " : "no drift: ") + Ascii.truncate(removal.what(), 150, "..."));
    }

    private void repair(IpFamily family) {
        repairer.repair(
                proxy,
                new Repairer.Loss(good, Set.of(family), null, proxy.clock().now(), false));
        repairer.loops().getLast().runOnce();
    }

    private Map<String, Set<String>> observe(List<Service> probed, IpFamily family) {
        kernel.forgetClients(family);
        return clients.observe(probed, family);
    }

    private boolean drifts(IpFamily family) {
        return !api.differences(read(family).routes()).isEmpty();
    }

    private void fail(String text) {
        failures.add(text);
        System.out.println("FAILED " + Ascii.truncate(text, 1500, "..."));
    }
}
