package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.e2e.PartialFailureTest;
import dev.flushpoint.e2e.lab.ClientPods;
import dev.flushpoint.e2e.lab.Diagnosis;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Site;
import dev.flushpoint.e2e.lab.TestApp;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Diagnoses of a healthy Service on a busy machine, beside another flow that makes the same counters rise. CASES is
 * their number.
 */
@ExtendWith(TestApp.class)
class NoFalseAlarms {
    @Test
    void aHealthyServiceStaysGreen() throws IOException {
        PartialFailureTest.web(6, 6);
        String client = ClientPods.client(Lab.NFTABLES);
        // Its segments are INVALID on the client's node, and are retransmitted and reset in the client pod.
        Site.start(ClientPods.pod("other", "control", "command: [/bin/httpd, -f, -p, '9090', -h, /bin]"));
        TestApp.service("other", "selector: {app: other}, ports: [{port: 80, targetPort: 9090}]");
        Lab.on(
                        "hub",
                        "nft",
                        "table bridge planted { chain guard { type filter hook forward priority 0; tcp sport 9090 ip length > 1000 numgen random mod 40 == 0 tcp sequence set 12345; }; }")
                .ok();
        List<Process> load = new ArrayList<>(List.of(new ProcessBuilder(Lab.lineOn(
                        Lab.NFTABLES,
                        "nsenter",
                        "-t",
                        ClientPods.pid(Lab.NFTABLES, "client"),
                        "-n",
                        "timeout",
                        "1800",
                        "sh",
                        "-c",
                        "while :; do curl --noproxy '*' -s -m 1 -o /dev/null http://%s/sleep; sleep 0.2; done"
                                .formatted(TestApp.clusterIp("other"))))
                .start()));
        try {
            for (int core = 0; core < Runtime.getRuntime().availableProcessors(); core++) {
                load.add(new ProcessBuilder("timeout", "1800", "sh", "-c", "while :; do :; done").start());
            }
            for (int round = 0; round < Integer.getInteger("cases", 200); round++) {
                String from = "from: {pod: %s}".formatted(client);
                assertThat(Diagnosis.green("web", round % 20 == 0 ? from + ", for: 6s" : round % 2 == 0 ? from : "")
                                .summary())
                        .startsWith("No broken hop");
            }
        } finally {
            load.forEach(process -> {
                process.descendants().forEach(ProcessHandle::destroyForcibly);
                process.destroyForcibly();
            });
            Lab.on("hub", "nft", "delete table bridge planted").ok();
        }
    }
}
