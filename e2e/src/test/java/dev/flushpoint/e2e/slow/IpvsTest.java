package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.ProbeResult.Flow;
import dev.flushpoint.api.ProbeResult.From;
import dev.flushpoint.api.ProbeResult.To;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.churn.ChurnResult;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.PacketPath;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.ClientPods;
import dev.flushpoint.e2e.lab.Diagnosis;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.IpvsNode;
import dev.flushpoint.e2e.lab.Kernel;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Pressure;
import dev.flushpoint.e2e.lab.ServiceChurn;
import dev.flushpoint.e2e.lab.Services;
import dev.flushpoint.e2e.lab.Site;
import dev.flushpoint.e2e.lab.TestApp;
import dev.flushpoint.e2e.lab.Watch;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** IPVS mode, on the lab's VM. */
@ExtendWith(CleanNodes.class)
@Tag("ipvs")
class IpvsTest {
    private static final String FOREIGN = "203.0.113.7:443";
    /** At the usual interval the probes alone would take half of the emulated machine. */
    private static final String GENTLE = "probes: {interval: 200ms, timeout: 2s}";

    private static final String SHORT = "recoverWithin: 2s, maxOutage: 5s, " + GENTLE;

    @BeforeAll
    static void addAForeignServer() {
        Lab.shell(
                        Lab.IPVS,
                        "ipvsadm -D -t %1$s 2>/dev/null || true; ipvsadm -A -t %1$s -s wrr; ipvsadm -a -t %1$s -r 203.0.113.8:443 -m -w 3"
                                .formatted(FOREIGN))
                .ok();
    }

    private static void runProxyThatNeverResyncs() {
        IpvsNode.runProxy("1.34.3", "10s");
    }

    /** Servers with their schedulers, weights and persistence; sets; addresses; and rules. */
    private static List<String> state() {
        return Lab.shell(
                        Lab.IPVS,
                        "ipvsadm -Sn | sort; ipset save | sort; ip -brief address show kube-ipvs0 | tr ' ' '\\n' | sort; iptables -t nat -S; iptables -S; ip6tables -t nat -S; ip6tables -S")
                .ok()
                .lines()
                .toList();
    }

    /** Waits until no sync has finished for as long as the slowest one takes. None is then running or pending. */
    private static void awaitIdleProxy() {
        AtomicReference<List<String>> last = new AtomicReference<>();
        await().pollInterval(Duration.ofSeconds(2))
                .during(Duration.ofSeconds(20))
                .atMost(Duration.ofMinutes(2))
                .until(() -> {
                    List<String> now = IpvsNode.syncTimes();
                    return now.equals(last.getAndSet(now));
                });
    }

    @Test
    void aClearHealsAtThePeriodicSync() {
        // A sync takes the emulated machine seconds, so a short period would leave it no time for anything else.
        IpvsNode.runProxy("1.33.4", "45s");
        IpvsNode.awaitSync();

        // One period, and the 20s that a sync can take here.
        Flush flush = Flush.start(Lab.IPVS, FlushKind.Rules, "recoverWithin: 65s", GENTLE);

        FlushResult result = flush.awaitResult(Verdict.Passed);
        assertThat(result.proxy().mode()).isEqualTo(ProxyInfo.Mode.ipvs);
        assertThat(result.recoveryTrigger()).isEqualTo(RecoveryTrigger.PeriodicSync);
        assertThat(Flush.probe(result, From.Pod, To.ClusterIP, Flow.NewTCP, Family.IPv4)
                        .refused())
                .isPositive();
        assertThat(Flush.probe(result, From.Pod, To.ClusterIP, Flow.HeldTCP, Family.IPv4)
                        .resets())
                .isPositive();
    }

    @Test
    void theRegressionIsPredictedAndNamedAndAForeignServerStays() {
        runProxyThatNeverResyncs();
        Flush flush = Flush.start(Lab.IPVS, FlushKind.Rules, "recoverWithin: 15s", GENTLE)
                .awaitInjected();
        assertThat(Lab.on(Lab.IPVS, "ipvsadm", "-Sn").ok())
                .contains("-A -t " + FOREIGN + " -s wrr", "-w 3")
                .doesNotContain("198.19.");

        FlushResult result = flush.awaitResult(Verdict.Failed);

        assertThat(result.prediction().heals()).isEqualTo(Prediction.Heals.AtNextChange);
        assertThat(result.recoveredBy()).isEqualTo(RecoveredBy.Agent);
        assertThat(flush.status().summary()).contains("kubernetes/kubernetes#135631");
        assertThat(state()).contains("-A -t " + FOREIGN + " -s wrr");
    }

    @Test
    void aRealClearIsSeenByPolling() {
        runProxyThatNeverResyncs();
        Watch watch = new Watch(Lab.IPVS).awaitInSync();
        // A sync that an earlier test left pending would heal the clear before the emulated agent has read the kernel.
        awaitIdleProxy();
        Instant start = Instant.now();
        try {
            Lab.on(Lab.IPVS, "ipvsadm", "--clear").ok();
            assertThat(watch.incident(start).writer().whyUnknown()).contains("IPVS");
            watch.await(ConditionType.RulesInSync, "RulesLost");
        } finally {
            addAForeignServer();
            Services.create("nudge", 8080);
        }
        assertThat(watch.ended(start).endedBy()).isEqualTo(Incident.EndedBy.KubeProxy);
    }

    @Test
    void aLocalServiceThatLosesItsClientsAddressIsDriftUnlessKubeProxyDoesThatItself() {
        runProxyThatNeverResyncs();
        Watch watch = new Watch(Lab.IPVS).awaitInSync();
        Instant start = Instant.now();
        Services.create("open", "type: NodePort, ports: [{port: 80, targetPort: 8080, nodePort: 30071}]");
        // kube-proxy masquerades this load balancer's clients, since its port is the other Service's NodePort.
        Services.create(
                "local",
                "type: LoadBalancer, externalTrafficPolicy: Local, ports: [{port: 30071, targetPort: 8080, nodePort: 30072}]");
        Services.setLoadBalancer("local", "198.18.1.11");
        awaitIdleProxy();

        try {
            Lab.on(Lab.IPVS, "ipset", "del", "KUBE-NODE-PORT-LOCAL-TCP", "30072")
                    .ok();
            // The ipsets are not polled, and this makes the agent compare now.
            Lab.on(Lab.IPVS, "ipvsadm", "-D", "-t", FOREIGN).ok();
            assertThat(watch.incident(start).describe())
                    .contains("30072", "masquerades clients whose address it should keep")
                    .doesNotContain("198.18.1.11");
        } finally {
            addAForeignServer();
            Services.create("nudge", 8080);
        }
        assertThat(watch.ended(start).endedBy()).isEqualTo(Incident.EndedBy.KubeProxy);
        watch.awaitInSync();
    }

    @Test
    @ExtendWith(TestApp.class)
    void aDiagnosisFollowsTheVirtualServer() {
        runProxyThatNeverResyncs();
        TestApp.app("web", 3);
        Lab.eventually(() -> assertThat(state())
                .filteredOn(line -> line.contains(TestApp.clusterIp("web") + ":80 -r"))
                .hasSize(3));
        DiagnosisStatus status = Diagnosis.of("web", "nodes: {names: [%s]}".formatted(Lab.IPVS));
        assertThat(status.paths())
                .filteredOn(path -> path.node().equals(Lab.IPVS))
                .singleElement()
                .satisfies(path -> assertThat(path.backends())
                        .extracting(PacketPath.Backend::share)
                        .containsExactly("33.3%", "33.3%", "33.3%"));
        assertThat(status.findings())
                .extracting(DiagnosisStatus.Found::code)
                .contains("KubeProxyHealingBug", "IpvsDeprecated");
    }

    @Test
    @ExtendWith(TestApp.class)
    void aTraceFollowsAPodsPacketThroughTheVirtualServer() {
        runProxyThatNeverResyncs();
        TestApp.app("web", 1);
        ClientPods.start("client", Lab.IPVS);
        Lab.eventually(() -> assertThat(state()).anyMatch(line -> line.contains(TestApp.clusterIp("web") + ":80 -r")));
        String from = "from: {pod: client}";
        assertThat(Diagnosis.healthy("web", from).views().getFirst().probes())
                .hasSize(2)
                .allMatch(probe -> probe.result() == PodProbe.Result.Answered);

        // IPVS takes a packet in the input hook, and sends it on from the output hook.
        for (String rule : List.of("INPUT -i pod0 -p tcp --dport 80", "OUTPUT -s 198.18.213.2 -p tcp --dport 8080")) {
            String planted = rule + " -m comment --comment planted -j DROP";
            Lab.shell(Lab.IPVS, "iptables -I " + planted).ok();
            try {
                assertThat(Diagnosis.broken("web", Hop.Connectivity, "DroppedByRule", from)
                                .evidence())
                        .contains("planted", Lab.IPVS, "chain " + rule.split(" ")[0]);
            } finally {
                Lab.shell(Lab.IPVS, "iptables -D " + planted).ok();
            }
        }
    }

    @Test
    void aChurnIsTimedThroughTheVirtualServers() {
        runProxyThatNeverResyncs();

        ChurnResult result = new ServiceChurn(
                        Lab.IPVS,
                        "services: 2, changesPerSecond: 1, duration: 4s, propagateWithin: 1m, probes: {interval: 200ms, timeout: 2s}")
                .apply()
                .awaitComplete()
                .nodes()
                .getFirst();

        assertThat(result.propagation().count()).isEqualTo(4);
    }

    @Test
    void everyFlushIsRestoredExactly() {
        runProxyThatNeverResyncs();
        Services.create(
                "sticky",
                "ipFamilyPolicy: RequireDualStack, sessionAffinity: ClientIP, type: NodePort, ports: [{port: 80, targetPort: 8080}]");
        Lab.eventually(() -> assertThat(state())
                .filteredOn(line -> line.contains("-s rr -p 10800"))
                .hasSize(6));
        Lab.eventually(() -> Kernel.assertNoSyncPending(Lab.IPVS));
        List<String> before = state();

        for (FlushKind kind : List.of(FlushKind.Service, FlushKind.Everything, FlushKind.Hooks, FlushKind.Filter)) {
            Flush flush = Flush.start(Lab.IPVS, kind, SHORT, "service: {namespace: flushpoint, name: sticky}");

            assertThat(flush.awaitResult(kind == FlushKind.Filter ? Verdict.Inconclusive : Verdict.Failed)
                            .recoveredBy())
                    .isEqualTo(RecoveredBy.Agent);
            assertThat(state()).as("after %s", kind).containsExactlyElementsOf(before);
        }
    }

    @Test
    void aHostProcessThatAnswersInTheServicesPlaceIsAFailure() {
        runProxyThatNeverResyncs();
        // The VM's SSH server listens on every address, so it answers a Service on port 22 once the virtual server is
        // gone.
        Services.create("shadowed", "ports: [{port: 22, targetPort: 8080}]");
        Lab.eventually(
                () -> assertThat(state()).anyMatch(line -> line.contains(Services.clusterIp("shadowed") + ":22 -r")));

        FlushResult result = Flush.start(
                        Lab.IPVS, FlushKind.Service, SHORT, "service: {namespace: flushpoint, name: shadowed}")
                .awaitResult(Verdict.Failed);

        assertThat(Flush.probe(result, From.Pod, To.ClusterIP, Flow.NewTCP, Family.IPv4)
                        .wrongResponder())
                .isPositive();
    }

    /** Only the VM has a limit of its own, which kube-proxy may write. */
    @Test
    void theRecommendedLimitHoldsTheLoadThatFilledTheTable() {
        String limit = "/proc/sys/net/netfilter/nf_conntrack_max";
        String before = Lab.on(Lab.IPVS, "cat", limit).ok().strip();
        try {
            IpvsNode.runProxy("1.34.3", "10s", "--conntrack-max-per-core=1", "--conntrack-min=8192");
            assertThat(Lab.on(Lab.IPVS, "cat", limit).ok().strip()).isEqualTo("8192");
            Pressure load = Pressure.start(Lab.IPVS, "addEntries: 10000, duration: 5s, " + GENTLE);
            load.awaitVerdict(Verdict.Failed);
            String flag = load.recommendation().change().replaceFirst(".*`(--conntrack-min=\\d+)`.*", "$1");

            IpvsNode.runProxy("1.34.3", "10s", "--conntrack-max-per-core=1", flag);

            assertThat(Lab.on(Lab.IPVS, "cat", limit).ok().strip()).isEqualTo("32768");
            load.assertProved();
        } finally {
            Lab.shell(Lab.IPVS, "echo %s >%s".formatted(before, limit)).ok();
        }
    }

    /** The VM's pod has no resolv.conf, so it is given addresses, and the name is tried from the node. */
    @Test
    @ExtendWith(TestApp.class)
    void aHealthySiteIsGreenByEveryFormOfTarget() {
        runProxyThatNeverResyncs();
        Lab.lab("ingress").ok();
        try {
            Site.checkout();
            TestApp.service(
                    "plain",
                    "type: NodePort, selector: {app: checkout}, ports: [{port: 80, targetPort: 8080, nodePort: 30082}]");
            ClientPods.start("client", Lab.IPVS);
            Lab.eventually(() -> assertThat(state()).anyMatch(line -> line.contains(":30082 -r")));
            String clusterIp = TestApp.clusterIp("checkout");

            for (int time = 0; time < Integer.getInteger("cases", 1); time++) {
                Stream.of(clusterIp + ":80", "http://%s/checkout".formatted(clusterIp), "http://198.18.0.13:30082/")
                        .forEach(target -> Site.diagnose(0, target + " --from shop/client"));
                Stream.of(
                                "http://checkout.shop/ --node " + Lab.IPVS,
                                Site.URL + " " + Site.RESOLVE,
                                "http://198.18.0.13:30082/",
                                "shop/plain")
                        .forEach(target -> Site.diagnose(0, target));
            }
        } finally {
            Lab.lab("ingress", "down").ok();
        }
    }
}
