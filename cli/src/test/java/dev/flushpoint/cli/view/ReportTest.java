package dev.flushpoint.cli.view;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.flush.RuleFlushExperiment;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.ProbeHistory;
import dev.flushpoint.api.run.TimelineEvent;
import dev.flushpoint.cli.Samples;
import dev.flushpoint.cli.base.ClusterVersions;
import dev.flushpoint.cli.base.ExitCode;
import java.io.StringReader;
import java.time.Duration;
import java.util.List;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.w3c.dom.Element;
import org.xml.sax.InputSource;

class ReportTest {
    private static final String HOSTILE = "<script>[x](y)|\033[2J\n# ";

    private static Report report() {
        RuleFlushExperiment experiment = new RuleFlushExperiment();
        experiment.getMetadata().setName("a");
        experiment.setStatus(ExperimentStatus.<FlushResult>unseen()
                .withResult(1, Phase.Completed, Verdict.Failed, HOSTILE, List.of()));
        NodeRun run = new NodeRun();
        run.setSpec(
                new NodeRunSpec(HOSTILE, null, null, null, null, null, null, null, null, null, null, null, null, null));
        run.setStatus(NodeRunStatus.UNCLAIMED
                .with(new TimelineEvent(TimelineEvent.Kind.Injected, "2026-01-01T00:00:00.200Z", HOSTILE))
                .with(
                        0,
                        new ProbeHistory(
                                "2026-01-01T00:00:00Z",
                                100,
                                List.of(new ProbeHistory.PathHistory(HOSTILE, "..xx+.")),
                                List.of(0, 0, 100, 100, 0, 0))));
        return ExperimentReport.of(experiment, List.of(run), HOSTILE, new ClusterVersions(HOSTILE, List.of()));
    }

    @Test
    void textFromTheClusterStaysText() {
        assertThat(HtmlReport.of(report()))
                .contains("&lt;script&gt;", "<circle", "class=\"fill\"")
                .doesNotContain("<script", "http://", "https://");
        assertThat(MarkdownReport.of(report()).lines().filter(line -> !line.startsWith("    ")))
                .noneMatch(line -> line.contains("<script>") || line.contains("[x]") || line.contains("\033"));
        assertThat(MarkdownReport.of(report())).contains("00FF00", "..xx+.");
    }

    @Test
    void aDiagnosisOpensWithItsFirstErrorAndThatErrorsFix() {
        ObjectNode stored = Samples.json("servicediagnosis");
        stored.withArray("/status/findings")
                .addObject()
                .put("code", "NoEndpoints")
                .put("severity", "Error")
                .put("message", "No pod is Ready.")
                .put("evidence", "0 of 2")
                .put("remedy", "Fix the pods.");

        Report report = DiagnosisReport.of(
                Samples.read(stored, ServiceDiagnosis.class), new ClusterVersions("v1.35.0", List.of()));

        assertThat(MarkdownReport.of(report))
                .containsSubsequence(
                        "**Cause:** No pod is Ready. Seen: 0 of 2",
                        "**Blast radius:** No probe was sent.",
                        "**What to do:** Fix the pods.",
                        "Kubernetes v1.35.0");
    }

    @Test
    void inMarkdownACommandCanBeCopiedAndNoMarkupGetsThroughBackticks() {
        Fact fact = new Fact("Fix", "Run `a -p '[1]'`, not `<b>`. `x``[y](z)`");

        assertThat(MarkdownReport.of(new Report("a", "Failed", List.of(fact), List.of())))
                .contains("Run `a -p '[1]'`, not \\`\\<b\\>", "\\[y\\](z)");
    }

    @Test
    void aBacktickInARulesCommentIsShown() {
        Report report = new Report(
                "a",
                "Failed",
                List.of(new Fact("Seen", "the rule ``-m comment --comment a`b`c -j DROP`` in `x`")),
                List.of());
        assertThat(HtmlReport.of(report)).contains("<code>-m comment --comment a`b`c -j DROP</code> in <code>x</code>");
        assertThat(MarkdownReport.of(report)).contains("a\\`b\\`c", "in `x`");
    }

    @Test
    void aNarrowStripHidesNoFailure() {
        assertThat(LiveView.shrink("...x__xx_.", 2)).isEqualTo(".+_x.");
    }

    @Test
    void aJunitFileIsWellFormedWhateverTheSummary() throws Exception {
        String xml = Junit.of(List.of(
                new Junit.Case("Kind", "a\"b", ExitCode.FAILED, "Failed", HOSTILE + "&", Duration.ofMillis(1_500))));

        Element suite = DocumentBuilderFactory.newDefaultInstance()
                .newDocumentBuilder()
                .parse(new InputSource(new StringReader(xml)))
                .getDocumentElement();

        assertThat(suite.getTextContent()).isEqualTo(Text.printable(HOSTILE + "&"));
        assertThat(xml)
                .contains("tests=\"1\" failures=\"1\" errors=\"0\"", "time=\"1.5\"", "<failure message=\"Failed\">");
    }
}
