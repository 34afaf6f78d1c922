package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.within;

import dev.flushpoint.api.diagnosis.Attempts;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.e2e.lab.BusyServer;
import dev.flushpoint.e2e.lab.ClientPods;
import dev.flushpoint.e2e.lab.Command;
import dev.flushpoint.e2e.lab.Diagnosis;
import dev.flushpoint.e2e.lab.Kernel;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Site;
import dev.flushpoint.e2e.lab.TestApp;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Failures that hit only some connections, from public reports. CASES repeats each diagnosis. */
@ExtendWith(TestApp.class)
public class PartialFailureTest {
    private static final int TIMES = Integer.getInteger("cases", 1);
    private static final String NODE = Lab.NFTABLES;
    private static final String CLIENT = ClientPods.client(NODE);
    private static final String FROM = "shop/web --from " + CLIENT;
    private static final String WATCHED = FROM + " --for 12s";
    private static final String SERVER = "command: [/bin/httpd, -f, -p, '%d', -h, /bin, -r, far]";

    private final List<Process> applications = new ArrayList<>();

    @AfterEach
    void endApplications() {
        applications.forEach(process -> {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly();
        });
    }

    /** Only so many of the pods listen on the Service's port. */
    public static void web(int pods, int listening) {
        Site.start(IntStream.range(0, pods)
                .mapToObj(index -> "---\n"
                        + ClientPods.pod(
                                        "web-" + index,
                                        index % 2 == 0 ? "control" : Lab.IPTABLES,
                                        SERVER.formatted(index < listening ? 8080 : 9090))
                                .replace("{app: web-%d}".formatted(index), "{app: web}"))
                .collect(Collectors.joining("\n")));
        TestApp.service("web", "selector: {app: web}, ports: [{port: 80, targetPort: 8080}]");
        ClientPods.start(CLIENT, NODE);
        Lab.eventually(() -> Kernel.of(NODE).assertMatchesApi());
    }

    private static void whileRule(String node, String table, Runnable test) {
        Lab.on(node, "nft", table).ok();
        try {
            test.run();
        } finally {
            Lab.on(node, "nft", "delete table " + table.split(" ")[1] + " planted")
                    .ok();
        }
    }

    private static String dropping(String family, String match) {
        return "table %s planted { chain guard { type filter hook forward priority 0; %s drop comment \"planted\"; }; }"
                .formatted(family, match);
    }

    private static List<String> inClient(String script) {
        return Lab.lineOn(
                NODE,
                "nsenter",
                "-t",
                ClientPods.pid(NODE, "client"),
                "-n",
                "bash",
                "-c",
                script.replace("WEB", TestApp.clusterIp("web")));
    }

    private void runInClient(String script) throws IOException {
        applications.add(new ProcessBuilder(inClient(
                        "end=$((SECONDS + %d)); while ((SECONDS < end)); do %s; done".formatted(40 * TIMES, script)))
                .redirectOutput(Redirect.DISCARD)
                .redirectError(Redirect.DISCARD)
                .start());
    }

    /** The share of curl's connections that do not open before the kernel would send a second SYN. */
    private static double curlsLoss(int connections) {
        String output = Command.run(
                        inClient(
                                "curl --noproxy '*' -s -Z --parallel-immediate --parallel-max 8 --connect-timeout 0.5 -m 0.6 -o /dev/null -w '%%{time_connect}\\n' 'http://WEB/none?[1-%d]'"
                                        .formatted(connections)),
                        "")
                .output();
        return output.lines().filter("0.000000"::equals).count() / (double) connections;
    }

    private static void named(String code, String arguments, String... texts) {
        for (int time = 0; time < TIMES; time++) {
            DiagnosisStatus status = Site.diagnose(1, arguments);
            Diagnosis.onlyError(status, code);
            assertThat(status.summary()).contains(texts);
        }
    }

    @Tag("gate")
    @Test
    void aRuleThatDropsOneInFifty() {
        web(2, 2);
        assertThat(Site.diagnose(0, FROM).summary())
                .contains("600 connections to 2 of 2 backends worked, so loss is under 0.5%");
        assertThat(Lab.on(NODE, "conntrack", "-L", "-p", "tcp", "-s", ClientPods.ip(CLIENT))
                        .ok())
                .doesNotContain("dport=");
        whileRule(
                NODE,
                dropping("inet", "numgen random mod 50 == 0"),
                () -> Stream.of(FROM, "shop/web")
                        .forEach(arguments -> assertThat(
                                        Site.diagnose(1, arguments).summary())
                                .contains("connections failed (", "planted")));
    }

    @ParameterizedTest
    @ValueSource(ints = {200, 50, 5})
    void theRateAgreesWithCurls(int oneIn) {
        web(4, 4);
        whileRule(
                NODE,
                dropping("inet", "tcp dport 8080 tcp flags == syn numgen inc mod %d == 0".formatted(oneIn)),
                () -> {
                    double curl = curlsLoss(oneIn * 10);
                    Attempts counted = Site.diagnose(1, FROM).attempts();
                    System.out.printf(
                            "FIGURE One SYN in %d dropped: curl lost %.2f%%, and the diagnosis %d of %d%n",
                            oneIn, curl * 100, counted.failed(), counted.sent());
                    assertThat((double) counted.failed() / counted.sent())
                            .isCloseTo(curl, within(1.96 * Math.sqrt(curl * (1 - curl) / counted.sent())));
                });
    }

    @Test
    void lossOnANodeAndBetweenNodes() {
        web(4, 4);
        whileRule(
                NODE,
                dropping("inet", "tcp dport 8080 numgen random mod 50 == 0"),
                () -> named("DroppedByRule", FROM, "connections failed (", "planted", "No common factor"));
        whileRule(
                "hub",
                dropping("bridge", "ip daddr 198.18.210.0/24 tcp dport 8080 numgen random mod 10 == 0"),
                () -> named("PacketLost", FROM, "to the pods on control", "never arrived at node control"));
        whileRule(
                "hub",
                dropping("bridge", "tcp dport 8080 numgen random mod 50 == 0"),
                () -> named("PacketLost", FROM, "connections failed (", "left node " + NODE));
    }

    @Test
    void aRangeOfSourcePorts() {
        web(2, 2);
        whileRule(
                NODE,
                dropping("inet", "tcp dport 8080 tcp sport 57344-65535"),
                () -> named("DroppedByRule", FROM, "from the source ports 57344-"));
    }

    @Test
    void oneOfFortyPodsDoesNotListen() {
        web(40, 39);
        assertThat(curlsLoss(400)).isPositive();
        for (int time = 0; time < TIMES; time++) {
            Stream.of(FROM, "shop/web")
                    .forEach(arguments -> assertThat(Site.diagnose(1, arguments).summary())
                            .contains("failed to web-39 on " + Lab.IPTABLES));
        }
    }

    @Test
    void aServerThatPausesOverflowsItsAcceptQueue() throws IOException {
        web(1, 1);
        TestApp.service("web", "selector: {app: web}, ports: [{port: 80, targetPort: 8081}]");
        Process server = new ProcessBuilder(Lab.lineOn(
                        "control",
                        "nsenter",
                        "-t",
                        ClientPods.pid("control", "far"),
                        "-n",
                        ProcessHandle.current().info().command().orElseThrow(),
                        "-XX:-UsePerfData",
                        "-cp",
                        Lab.REPO.resolve("e2e/target/test-classes").toString(),
                        BusyServer.class.getName()))
                .start();
        applications.add(server);
        assertThat(server.inputReader().readLine()).isEqualTo("listening");
        Lab.eventually(() -> Kernel.of(NODE).assertMatchesApi());
        runInClient("curl --noproxy '*' -s -m 3 -Z --parallel-immediate 'http://WEB/?[1-10]' & sleep 0.25");
        named("AcceptQueueOverflows", WATCHED, "web-0", "ListenOverflows rose");
    }

    @Test
    void aShortTimeoutForEstablishedConnections() {
        web(2, 2);
        whileRule(
                NODE,
                "table ip planted { ct timeout brief { protocol tcp; l3proto ip; policy = { established: 5 }; }; chain guard { type filter hook prerouting priority -150; ip daddr %s ct timeout set \"brief\"; }; }"
                        .formatted(TestApp.clusterIp("web")),
                () -> named("IdleConnectionsLost", WATCHED, "conntrack on " + NODE, "brief in table planted"));
    }

    @Test
    void segmentsOutsideTheWindow() throws IOException {
        web(1, 1);
        String download = "curl --noproxy '*' -sf -m 2 -o /dev/null http://WEB/sleep";
        whileRule(
                "hub",
                "table bridge planted { chain guard { type filter hook forward priority 0; tcp sport 8080 ip length > 1000 numgen random mod 40 == 0 tcp sequence set 12345; }; }",
                () -> {
                    Lab.eventually(
                            () -> assertThat(Command.run(inClient(download), "").exitCode())
                                    .isNotZero());
                    assertThatNoException().isThrownBy(() -> runInClient(download + "; sleep 0.3"));
                    named("ConntrackInvalid", WATCHED, "were reset", "invalid rose");
                });
    }

    @Test
    void aShaperOnTheClientsInterface() throws IOException {
        web(1, 1);
        Lab.kubectl("-n", TestApp.NAMESPACE, "annotate", "pod", CLIENT, "kubernetes.io/ingress-bandwidth=1M")
                .ok();
        String index = Command.run(inClient("ip -o link show eth0 | sed 's/.*@if//; s/:.*//'"), "")
                .ok()
                .strip();
        Lab.shell(
                        NODE,
                        "tc qdisc add dev $(ip -o link | sed -n 's/^%s: \\([^@]*\\)@.*/\\1/p') root tbf rate 1mbit burst 10kb latency 25ms"
                                .formatted(index))
                .ok();
        Site.diagnose(0, WATCHED);
        runInClient("curl --noproxy '*' -s -m 20 -o /dev/null http://WEB/sleep");
        named("BandwidthLimited", WATCHED, "tbf on veth", "kubernetes.io/ingress-bandwidth=1M");
    }

    @Test
    void aPodThatIsPublishedBeforeItIsReady() {
        web(2, 2);
        TestApp.apply(ClientPods.pod(
                        "starting", "control", SERVER.formatted(9090) + ", readinessProbe: {tcpSocket: {port: 8080}}")
                .replace("{app: starting}", "{app: web}"));
        Lab.kubectl("-n", TestApp.NAMESPACE, "wait", "--for=jsonpath={.status.phase}=Running", "pod/starting")
                .ok();
        TestApp.service(
                "web", "publishNotReadyAddresses: true, selector: {app: web}, ports: [{port: 80, targetPort: 8080}]");
        Lab.eventually(() -> assertThat(curlsLoss(30)).isPositive());

        DiagnosisStatus status = Site.diagnose(1, FROM);
        assertThat(Diagnosis.onlyError(status, "TargetPortNotListening").remedy())
                .contains("publishNotReadyAddresses");
        assertThat(status.attempts().backends().getFirst())
                .matches(share -> share.name().equals("starting on control")
                        && share.failed() > status.attempts().failed());
    }
}
