package dev.flushpoint.e2e.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Services;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * One node in each mode by turns, at two sizes. The other kube-proxies and agents are paused, since they share its
 * processors.
 */
class ScaleBench {
    private static final String NODE = Lab.NFTABLES;

    @Test
    void fiveHundredAndFiveThousandServices() {
        Lab.upgrade("logLevel=debug");
        ManyServices.pauseOtherNodes();
        int made = 0;
        for (int size : List.of(500, 5_000)) {
            Lab.runProxy("--mode", "none");
            ManyServices.add(made, size - made);
            made = size;
            List.of("iptables", "nftables").forEach(mode -> measure(size, mode));
        }
    }

    private static void measure(int size, String mode) {
        String about = "%d Services, %s: ".formatted(size, mode);
        ManyServices.runProxy(mode);
        assertThat(ManyServices.fullSyncs()).as("kube-proxy's full syncs").isPositive();
        double fullSync = ManyServices.fullSyncMetric("sum") / ManyServices.fullSyncs();

        Lab.sleep(Duration.ofSeconds(size / 200));
        Figures.print(
                about + "idle agent %d MiB, kube-proxy %d MiB (target at 5,000: 1.5 times that)",
                Figures.residentMebibytes(NODE, Lab.AGENT),
                Figures.residentMebibytes(NODE, Lab.KUBE_PROXY));

        repair(about, mode.equals("iptables") ? "a fifth of that" : "no slower", fullSync);
        ManyServices.printPeakMemory(about);
    }

    private static void repair(String about, String target, double fullSync) {
        String ip = Services.clusterIp(Lab.ECHO);
        Flush flush = Flush.start(NODE, FlushKind.Rules, Flush.LONG).awaitInjected();
        Lab.sleep(Duration.ofSeconds(3));
        assertThat(Services.answersAt(NODE, ip)).isFalse();
        long traffic = Figures.millis(() -> {
            flush.abort();
            Lab.shell(
                            NODE,
                            "for try in {1..600}; do curl --silent --connect-timeout 0.05 http://%s && exit; sleep 0.05; done; exit 1"
                                    .formatted(ip))
                    .ok();
        });
        FlushResult result = flush.awaitResult(Verdict.Aborted);
        Figures.print(
                about
                        + "the repair %d ms (estimated: %d), from the abort to working traffic %d ms, kube-proxy's full sync %.0f ms (target at 5,000: %s)",
                flush.runs().getFirst().getStatus().flush().trials().getFirst().repairMillis(),
                result.plan().repairMillis(),
                traffic,
                fullSync * 1_000,
                target);
    }
}
