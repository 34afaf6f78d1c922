package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Command;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Plugin;
import dev.flushpoint.e2e.lab.Pressure;
import dev.flushpoint.e2e.lab.TestApp;
import dev.flushpoint.e2e.lab.Watch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** An audit's and an experiment's changes are pasted as they are, and so are their proofs. */
@ExtendWith({CleanNodes.class, TestApp.class})
class AuditTest {
    private static JsonNode audit(String flags) {
        String output =
                Lab.plugin("", ("audit -o json " + flags).strip().split(" ")).output();
        return Lab.API
                .getKubernetesSerialization()
                .unmarshal(output.substring(output.indexOf("{\n"), output.lastIndexOf('}') + 1), JsonNode.class);
    }

    private static String commandIn(String text) {
        return Text.CODE_SPAN
                .matcher(text)
                .results()
                .map(span -> span.group(2))
                .filter(span -> span.startsWith("kubectl "))
                .findFirst()
                .orElseThrow();
    }

    @Test
    void theUnrepairedFlushComesFirstAndItsChangeIsProved(@TempDir Path folder) throws IOException {
        Watch.all().forEach(Watch::awaitInSync);
        TestApp.app("web", 1);
        assertThat(Plugin.exits(1, "audit"))
                .startsWith("HIGH    3 of 3 nodes would stay cut off for up to 2h")
                .contains("shop/web", "no preStop hook");
        JsonNode first = audit("").at("/risks/0");
        try {
            Command.paste(commandIn(first.path("change").asText()));
            assertThat(Command.paste(first.path("proof").asText())).contains("Passed: ");
            Lab.awaitProduct();
            Lab.eventually(() -> assertThat(audit("").path("risks").findValuesAsText("code"))
                    .doesNotContain("UnrepairedFlush", "NodeUnhealthy"));

            Flush untested = Flush.start(Lab.NFTABLES, FlushKind.Rules, "recoverWithin: 1s, maxOutage: 2s");
            untested.awaitResult(Verdict.Failed);
            assertThat(Lab.kubectl("describe", "rfe").ok())
                    .contains("Recommendations:", "The automatic repair is on", "--test-repair")
                    .doesNotContain("Turn on");

            Path page = folder.resolve("audit.html");
            assertThat(audit("--run --report " + page)
                            .path("experiments")
                            .valueStream()
                            .map(run -> run.at("/status/verdict").asText()))
                    .containsExactly("Passed", "Passed", "Passed", "Passed");
            assertThat(page)
                    .content()
                    .contains(
                            "4 experiments: 4 Passed",
                            "Services were down for",
                            "0 new connections failed",
                            "ConntrackPressure audit-pressure-");
            Files.copy(page, Lab.REPO.resolve("target/audit.html"), StandardCopyOption.REPLACE_EXISTING);
            Plugin.exits(0, "report -l flushpoint.dev/audit -o " + page);
            assertThat(page).content().contains("4 experiments: 4 Passed");
        } finally {
            Lab.upgrade("watch.repair=false");
        }
    }

    @Test
    void theSchedulesThatItPrintsAreValid() {
        assertThat(Lab.kubectlWith(
                                Plugin.exits(0, "", "audit", "--schedule", "0 3 * * 2"),
                                "apply",
                                "--dry-run=server",
                                "-f",
                                "-")
                        .ok()
                        .lines())
                .hasSize(4);
    }

    @Test
    void aFullTableEndsInALimitAndALoadToReplay() {
        Pressure.start(Lab.IPTABLES, "addEntries: 2000000, duration: 2s").awaitVerdict(Verdict.Failed);
        assertThat(Lab.kubectl("describe", "ctp").ok())
                .contains("--conntrack-min=4194304", "1600 MiB", "--add-entries 2000000");
    }
}
