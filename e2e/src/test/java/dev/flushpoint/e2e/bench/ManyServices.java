package dev.flushpoint.e2e.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Names;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Watch;
import io.fabric8.kubernetes.api.model.ServiceBuilder;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointBuilder;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSliceBuilder;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A large cluster, for one node. */
public final class ManyServices {
    private static final String NODE = Lab.NFTABLES;

    private static final String LABEL = "many";

    private ManyServices() {}

    /** The other nodes' kube-proxies and agents share this node's processors. */
    static void pauseOtherNodes() {
        Stream.of("control", Lab.IPTABLES)
                .forEach(node ->
                        Stream.of(Lab.KUBE_PROXY, Lab.AGENT).forEach(process -> Lab.signal(node, "STOP", process)));
    }

    /** Adds Services of five endpoints, numbered from the first. */
    public static void add(int first, int count) {
        Figures.times(count, i -> addService(first + i));
    }

    public static void removeAll() {
        Lab.API.services().inNamespace("default").withLabel(LABEL).delete();
        Lab.API
                .resources(EndpointSlice.class)
                .inNamespace("default")
                .withLabel(LABEL)
                .delete();
    }

    /** Starts the node's kube-proxy anew, and waits until its agent has found the rules in sync. */
    static void runProxy(String mode) {
        Lab.runProxy("--mode", mode, "--sync-period", "30s");
        Lab.eventually(() -> assertThat(new Watch(NODE).status().proxy())
                .extracting(proxy -> proxy.mode().name())
                .isEqualTo(mode));
        new Watch(NODE).awaitInSync();
    }

    /** How many full syncs of IPv4 kube-proxy has made. */
    static double fullSyncs() {
        return fullSyncMetric("count");
    }

    static double fullSyncMetric(String part) {
        String page = Lab.on(NODE, "curl", "--silent", "http://127.0.0.1:10249/metrics")
                .ok();
        return Figures.metric(page, "kubeproxy_sync_full_proxy_rules_duration_seconds_" + part + ".*IPv4.*");
    }

    /** The command that removes every Service's rules. */
    static String flushCommand(String mode) {
        return mode.equals("iptables") ? "iptables -t nat -F" : "nft flush table ip kube-proxy";
    }

    /** The address of a Service's first endpoint. */
    static String firstEndpoint(int number) {
        return endpoint(number * 5);
    }

    private static String endpoint(int number) {
        return "198.18.%d.%d".formatted(20 + number / 250, 1 + number % 250);
    }

    /** Gives a Service's first endpoint another address, one of a hundred. */
    public static void moveEndpoint(int number, int step) {
        Lab.API
                .resources(EndpointSlice.class)
                .inNamespace("default")
                .withName("scale-" + number)
                .patch(
                        PatchContext.of(PatchType.JSON),
                        "[{\"op\": \"replace\", \"path\": \"/endpoints/0/addresses/0\", \"value\": \"198.18.19.%d\"}]"
                                .formatted(1 + step % 100));
    }

    /** Nothing connects to these, so their endpoints need not exist. */
    private static void addService(int number) {
        String name = "scale-" + number;
        Lab.API
                .resource(new ServiceBuilder()
                        .withNewMetadata()
                        .withNamespace("default")
                        .withName(name)
                        .addToLabels(LABEL, "")
                        .endMetadata()
                        .withNewSpec()
                        .addNewPort()
                        .withPort(80)
                        .endPort()
                        .endSpec()
                        .build())
                .create();
        Lab.API
                .resource(new EndpointSliceBuilder()
                        .withNewMetadata()
                        .withNamespace("default")
                        .withName(name)
                        .addToLabels(Names.SERVICE_NAME, name)
                        .addToLabels(LABEL, "")
                        .endMetadata()
                        .withAddressType("IPv4")
                        .addNewPort()
                        .withName("")
                        .withPort(8080)
                        .endPort()
                        .withEndpoints(IntStream.range(number * 5, number * 5 + 5)
                                .mapToObj(i -> new EndpointBuilder()
                                        .withAddresses(endpoint(i))
                                        .build())
                                .toList())
                        .build())
                .create();
    }

    private static final Map<String, String> DUMPS = new TreeMap<>(Map.of(
            "iptables",
            "for table in nat filter mangle; do iptables-save -t $table; ip6tables-save -t $table; done",
            "nftables",
            "nft list table ip kube-proxy; nft list table ip6 kube-proxy"));

    /** Timed there, so that getting onto the node does not count. */
    private static long millisOnNode(String script) {
        return Long.parseLong(Lab.shell(
                        NODE,
                        "start=$(date +%s%3N); { " + script + "; } >/dev/null 2>&1; echo $(($(date +%s%3N) - start))")
                .ok()
                .strip());
    }

    /** A tool that the limit has killed is tried again, so a restore's success alone does not show that it fits. */
    static void printPeakMemory(String about) {
        long[] memory = Lab.shell(NODE, """
                group=$(sed -n 's/^[0-9]*:memory://p' /proc/%1$s/cgroup)
                if [[ $group ]]; then
                  cd "/sys/fs/cgroup/memory$group"
                  cat memory.max_usage_in_bytes memory.limit_in_bytes; sed -n 's/^oom_kill //p' memory.oom_control
                else
                  cd "/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/%1$s/cgroup)"
                  cat memory.peak memory.max; sed -n 's/^oom_kill //p' memory.events
                fi
                """.formatted(Lab.pid(NODE, Lab.AGENT)))
                .ok()
                .lines()
                .mapToLong(Long::parseLong)
                .toArray();
        Figures.print(
                about
                        + "the peak so far of the agent and its tools %d MiB (target: 530), of a limit of %d; %d killed for memory (target: 0)",
                memory[0] >> 20,
                memory[1] >> 20,
                memory[2]);
    }

    /** The median time that the node's own tools take to list all of a mode's rules. */
    static long dumpMillis(String mode) {
        return Figures.median(3, () -> millisOnNode(DUMPS.get(mode)));
    }
}
