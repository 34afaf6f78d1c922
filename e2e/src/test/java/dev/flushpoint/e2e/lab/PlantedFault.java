package dev.flushpoint.e2e.lab;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.type.TypeReference;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;

/**
 * A row of planted-faults.yaml. Its scripts may use $CLUSTER_IP, $CLIENT_IP, $NEAR_IP, $BACKEND_IP and $VETH, which is
 * the node's end of the client's link. $IN_CLIENT and $IN_BACKEND run a command in that pod's network namespace.
 *
 * @param at the machine that the scripts run on; by default the client's node
 * @param service far by default; see {@link ClientPods}
 * @param from near, for a backend as the client
 * @param modes the proxy modes in which it is a fault; by default all
 * @param dns whether it breaks name lookups, and not connections
 * @param writer set if the watch must see the fault too: the command that its incident names
 * @param names what the finding's evidence must hold
 * @param command what the fix's command must hold; absent if there must be none
 * @param denies whether the fault also stops another pod of the node, which the command must not admit
 */
public record PlantedFault(
        String name,
        boolean gate,
        String at,
        String service,
        String from,
        List<String> modes,
        boolean dns,
        String plant,
        String undo,
        String code,
        String writer,
        List<String> names,
        String command,
        boolean denies) {
    private static final String REMOVE_STOP_GAPS = """
            for tool in iptables-nft iptables-legacy; do for table in raw nat filter; do
              $tool-save -t $table 2>/dev/null | sed -n "/flushpoint-stop-gap/s/^-A/$tool -t $table -D/p" | sh
            done; done
            """;

    /** From the fault until ServicesReachable was false, and from the cure until it was true. */
    public record WatchTimes(Duration untilFalse, Duration untilTrue) {}

    public static List<PlantedFault> all() throws IOException {
        try (InputStream file = PlantedFault.class.getResourceAsStream("/planted-faults.yaml")) {
            return Lab.API.getKubernetesSerialization().unmarshal(file, new TypeReference<List<PlantedFault>>() {});
        }
    }

    public boolean appliesTo(String node) {
        return modes == null || modes.stream().anyMatch(node::endsWith);
    }

    /**
     * Plants the fault, and checks that it cuts the pod off, that it is named, and that the suggested command mends it.
     */
    public void check(String node) {
        String target = "near".equals(service) ? ClientPods.near(node) : requireNonNullElse(service, "far");
        String client = from == null ? ClientPods.client(node) : ClientPods.near(node);
        String pid = ClientPods.pid(node, requireNonNullElse(from, "client"));
        Predicate<String> worksFrom = process ->
                dns ? ClientPods.resolves(node, process, target) : ClientPods.downloads(node, process, target);
        BooleanSupplier works = () -> worksFrom.test(pid);
        String variables =
                "CLUSTER_IP=%s CLIENT_IP=%s NEAR_IP=%s BACKEND_IP=%s VETH=%s IN_CLIENT='nsenter -t %s -n' IN_BACKEND='nsenter -t %s -n'\n"
                        .formatted(
                                TestApp.clusterIp(target),
                                ClientPods.ip(client),
                                ClientPods.ip(ClientPods.near(node)),
                                ClientPods.ip("far"),
                                veth(node, pid),
                                pid,
                                ClientPods.pid("control", "far"));
        try {
            run(requireNonNullElse(at, node), variables + plant).ok();
            assertThat(works.getAsBoolean()).as("an independent client works").isFalse();
            DiagnosisStatus status = Diagnosis.of(target, "from: {pod: %s}".formatted(client));
            DiagnosisStatus.Found error = Diagnosis.onlyError(status, code);
            assertThat(error.evidence()).contains(names).contains(at == null || at.equals("hub") ? node : at);
            assertThat(Lab.on(node, "nft", "list", "tables").ok()).doesNotContain("flushpoint");
            String fix = status.traces().getFirst().cause().command();
            if (command == null) {
                assertThat(fix).isNull();
            } else {
                assertThat(fix).contains(command);
                assertThat(error.remedy()).contains("On %s, run `%s`".formatted(requireNonNullElse(at, node), fix));
                run(requireNonNullElse(at, node), fix).ok();
                Lab.eventually(() ->
                        assertThat(works.getAsBoolean()).as("after " + fix).isTrue());
                if (denies) {
                    assertThat(worksFrom.test(ClientPods.pid(node, "near")))
                            .as("another pod, after " + fix)
                            .isFalse();
                }
            }
        } finally {
            // The fix has already undone some of it.
            run(requireNonNullElse(at, node), "set +e\n" + variables + REMOVE_STOP_GAPS + undo);
        }
        Lab.eventually(
                () -> assertThat(works.getAsBoolean()).as("after the undo").isTrue());
    }

    /** Plants the fault, and checks that the node's own incident names it, and ends with the cure. */
    public WatchTimes checkWatch(String node) {
        Watch watch = new Watch(node).awaitReachable();
        Instant planted = Instant.now();
        Instant seen;
        try {
            run(node, plant).ok();
            watch.await(ConditionType.ServicesReachable, "Unreachable");
            seen = Instant.now();
        } finally {
            run(node, undo).ok();
        }
        Instant cured = Instant.now();
        watch.awaitReachable();
        WatchTimes times = new WatchTimes(planted.until(seen), cured.until(Instant.now()));
        assertThat(watch.since(planted)).singleElement().satisfies(incident -> {
            assertThat(incident.code()).isEqualTo(code);
            assertThat(incident.message()).contains(names);
            assertThat(incident.remedy()).doesNotContain(" -P ", " -D ", "delete rule");
            assertThat(incident.writer().command()).isEqualTo(writer);
            assertThat(incident.endedAt()).isNotNull();
        });
        assertThat(Watch.all())
                .filteredOn(other -> !other.equals(watch))
                .allSatisfy(other -> assertThat(other.since(planted)).isEmpty());
        return times;
    }

    private static String veth(String node, String pid) {
        String script =
                "peer=$(nsenter -t %s -n ip -o link show eth0 | grep -oP '@if\\K\\d+'); ip -o link | grep -oP \"^$peer: \\K[^@]+\"";
        return Lab.shell(node, script.formatted(pid)).ok().strip();
    }

    private static Command run(String machine, String script) {
        return machine.equals("hub") ? Lab.lab("run", "--", "bash", "-ec", script) : Lab.shell(machine, script);
    }

    @Override
    public String toString() {
        return name;
    }
}
