package dev.flushpoint.e2e;

import static dev.flushpoint.e2e.lab.Plugin.exits;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.FlushKind;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Command;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Pressure;
import dev.flushpoint.e2e.lab.Services;
import dev.flushpoint.e2e.lab.Watch;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@Tag("portable")
@ExtendWith(CleanNodes.class)
class PluginTest {
    @TempDir
    Path folder;

    @Test
    void exitCodesFollowTheVerdictAndAReportDescribesTheRun() {
        assertThat(exits(0, "flush worker-iptables --dry-run -o yaml")).contains("verdict: \"Planned\"");
        assertThat(exits(3, "pressure control --fill-percent 10 --duration 1s"))
                .contains("Refused: control has not opted in");
        assertThat(exits(2, "flush worker-iptables --max-outage soon"))
                .hasLineCount(1)
                .contains("spec.maxOutage");
        assertThat(exits(2, "flush")).hasLineCount(1).contains("NODE");
        exits(
                1,
                "flush worker-nftables --name told --recover-within 1s --max-outage 2s --service flushpoint/flushpoint-echo:http --junit "
                        + folder.resolve("junit.xml"));
        assertThat(folder.resolve("junit.xml")).content().contains("failures=\"1\"", "name=\"told\"", "was still down");
        assertThat(exits(2, "flush worker-nftables --name told")).contains("already exists");
        assertThat(exits(0, "history")).containsPattern("told +RuleFlushExperiment +Failed +outage");
        assertThat(exits(2, "compare told")).hasLineCount(1).contains("no ExperimentSchedule told");
        for (String ending : List.of("html", "md")) {
            exits(0, "report told -o " + folder.resolve("report." + ending));
            assertThat(folder.resolve("report." + ending))
                    .content()
                    .contains("Injected", "Sync period (5s)", "Rules back (Agent)", "Pod to NodePort")
                    .containsSubsequence(
                            "Cause", "Blast radius", "What to do", "Kubernetes v1.", "Objective (back within 1s)");
        }
    }

    @Test
    void ctrlCAbortsAndWaitsForTheRestore() throws IOException, InterruptedException {
        // A shell's background job ignores SIGINT, and its children would too.
        Process plugin = new ProcessBuilder(
                        "env",
                        "--default-signal=INT",
                        "kubectl",
                        "flushpoint",
                        "flush",
                        Lab.NFTABLES,
                        "--recover-within=100s",
                        "--max-outage=2m")
                .redirectErrorStream(true)
                .start();
        Lab.eventually(
                () -> assertThat(Services.answers(Lab.NFTABLES, Lab.ECHO)).isFalse());
        Command.run(List.of("kill", "-INT", Long.toString(plugin.pid())), "").ok();
        assertThat(plugin.inputReader().readAllAsString()).contains("Aborted: ", "The node is clean");
        assertThat(plugin.waitFor()).isEqualTo(3);
        assertThat(Services.answers(Lab.NFTABLES, Lab.ECHO)).isTrue();
    }

    @Test
    void theOtherCommands() {
        Watch.all().forEach(Watch::forgetIncidents);
        Watch.all().forEach(Watch::awaitHealthy);
        assertThat(exits(0, "nodes")).containsPattern("worker-nftables +nftables");
        assertThat(exits(0, "nodes -o json")).contains("\"kind\" : \"List\"", "RulesInSync");
        assertThat(exits(0, "doctor")).contains("This cluster is ready");
        assertThat(exits(0, "diagnose -n flushpoint flushpoint-echo"))
                .containsPattern("Rules +ok")
                .contains("50.0%");
        assertThat(exits(1, "diagnose flushpoint/flushpoint-ecko")).contains("Did you mean flushpoint-echo");
        assertThat(exits(3, "diagnose flushpoint/flushpoint-echo --node worker-iptable"))
                .contains("no Node of that name")
                .doesNotContainPattern("Rules +ok");
        assertThat(exits(0, "diagnose -A")).containsPattern("kube-dns +Warning +NoPreStop");
        assertThat(exits(0, "diagnose -n kube-system")).contains("kube-dns", "Services read: 1.");
        assertThat(exits(3, "diagnose -n absent")).contains("has no Service");
        assertThat(Command.run(List.of("kubectl", "__complete", "flushpoint", "flush", "--flush", "E"), "")
                        .ok())
                .contains("Everything");

        // This comes last, because the watch may report a short flush only after it has ended.
        Flush running = Flush.start(Lab.IPTABLES, FlushKind.Service, Flush.LONG).awaitInjected();
        Pressure waiting = Pressure.start(Lab.NFTABLES, "fillPercent: 10, duration: 1s");
        assertThat(exits(0, "abort --all")).contains(running.name() + ": Aborted", waiting.name() + ": Aborted");
        new Watch(Lab.IPTABLES).awaitHealthy();
    }
}
