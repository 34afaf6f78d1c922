package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.e2e.bench.ManyServices;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Command;
import dev.flushpoint.e2e.lab.Kernel;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Outage;
import dev.flushpoint.e2e.lab.Watch;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** 'kubectl flushpoint repair' with the automatic repair off, among 900 Services. */
@ExtendWith(CleanNodes.class)
class RequestedRepairTest {
    private static final int SERVICES = 900;
    private static final String FLUSH = "nft flush table ip kube-proxy";

    private final Watch watch = new Watch(Lab.NFTABLES);

    @BeforeEach
    void addServices() {
        ManyServices.add(0, SERVICES);
    }

    @AfterEach
    void removeServices() {
        ManyServices.removeAll();
    }

    private static Command repair() {
        return Lab.plugin("", "repair", Lab.NFTABLES);
    }

    private static double clusterWideLists() {
        return Lab.kubectl("get", "--raw", "/metrics")
                .ok()
                .lines()
                .filter(
                        line -> line.matches(
                                "apiserver_request_total.*resource=\"(services|endpointslices)\",scope=\"cluster\".*verb=\"LIST\".*"))
                .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' ') + 1)))
                .sum();
    }

    @Test
    void theNewestServicesComeBackWithNoStallAndNoListOfTheCluster() {
        watch.awaitInSync();
        Kernel.settled(Lab.NFTABLES, Duration.ofSeconds(90));
        Instant start = Instant.now();
        ManyServices.add(SERVICES, 2);
        Lab.eventually(() -> assertThat(Lab.shell(Lab.NFTABLES, "nft list map ip kube-proxy service-ips")
                        .ok())
                .contains("scale-" + (SERVICES + 1)));
        double lists = clusterWideLists();
        watch.script(FLUSH);
        Lab.sleep(Duration.ofSeconds(10));

        assertThat(repair().ok()).contains("has put back");

        Lab.sleep(Duration.ofSeconds(15));
        assertThat(watch.since(start))
                .extracting(Incident::cause, Incident::endedBy)
                .containsExactly(tuple(Incident.Cause.RulesLost, Incident.EndedBy.Repair));
        assertThat(clusterWideLists()).isPositive().isEqualTo(lists);
    }

    @Test
    void aRequestLateInAnIncidentOnABusyClusterIsAnswered() {
        watch.awaitInSync();
        Instant start = Instant.now();
        watch.script(FLUSH);
        for (int second = 0; second < 45; second++) {
            ManyServices.moveEndpoint(second, second);
            Lab.sleep(Duration.ofSeconds(1));
        }
        String request = Instant.now().toString();
        Lab.kubectl("annotate", "--overwrite", "nodedataplane", Lab.NFTABLES, Names.REPAIR + "=" + request)
                .ok();

        Incident incident = watch.ended(start);

        assertThat(incident.endedBy()).isEqualTo(Incident.EndedBy.Repair);
        System.out.println("The incident ended " + Instant.parse(request).until(Instant.parse(incident.endedAt()))
                + " after the request");
    }

    @Test
    void aRepairThatWroteNothingSaysSo() {
        watch.awaitInSync();
        Instant start = Instant.now();
        watch.script(FLUSH);
        watch.incident(start);
        Lab.deleteAgent(Lab.NFTABLES);
        Lab.awaitProduct();
        watch.await(ConditionType.RulesInSync, "RulesLost");
        holdLease("{\"holderIdentity\": \"another\", \"leaseDurationSeconds\": 600, \"acquireTime\": \"%s\"}"
                .formatted(Instant.now().truncatedTo(ChronoUnit.SECONDS).plusNanos(1_000)));
        try {
            assertThat(Lab.plugin("", "repair", Lab.NFTABLES, "--timeout", "10s")
                            .output())
                    .contains("has written nothing")
                    .doesNotContain("has put back");
            Lab.runProxy();
            assertThat(watch.ended(start).endedBy()).isEqualTo(Incident.EndedBy.ProxyRestart);
        } finally {
            holdLease("{\"holderIdentity\": null}");
        }
    }

    private static void holdLease(String spec) {
        Lab.kubectl(
                        "-n",
                        Lab.NAMESPACE,
                        "patch",
                        "lease",
                        "flushpoint-resync",
                        "--type=merge",
                        "-p",
                        "{\"spec\": %s}".formatted(spec))
                .ok();
    }

    @Test
    void aRealFlushDuringAPauseIsNamedInTheResult() {
        Watch iptables = new Watch(Lab.IPTABLES).awaitInSync();
        Outage outage =
                new Outage(Lab.IPTABLES, "action: Pause, duration: 20s").apply().awaitInjected();
        String others = Lab.shell(
                        Lab.IPTABLES, "iptables-save -t nat 2>/dev/null | grep -E '^-A.*(CNI-MASQ|KUBE-HOSTPORTS)'")
                .ok();
        iptables.script("iptables -t nat -F");

        assertThat(outage.awaitVerdict(Verdict.Inconclusive).summary())
                .contains("something else changed the rules", "kubectl flushpoint repair");
        // The flush took the CNI's rules too, and the repair does not put those back.
        Lab.shell(Lab.IPTABLES, "iptables-restore --noflush <<'END'\n*nat\n%sCOMMIT\nEND".formatted(others))
                .ok();
        Lab.plugin("", "repair", Lab.IPTABLES).ok();
    }
}
