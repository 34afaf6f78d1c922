package dev.flushpoint.cli.view;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.cli.Samples;
import dev.flushpoint.cli.base.ClusterVersions;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.List;
import org.junit.jupiter.api.Test;

class DiagnosisReportTest {
    private final ObjectNode stored = Samples.json("servicediagnosis");

    DiagnosisReportTest() {
        stored.withObject("/metadata").put("namespace", "shop");
        stored.withObject("/spec").put("service", "web").putObject("from").put("pod", "app.v2");
        stored.withObject("/status")
                .put("headline", "shop/web, from shop/app.v2, is broken at the hop Rules.")
                .put("summary", "Reworded. At length.")
                .put("firstBrokenHop", "Rules");
        stored.withArray("/status/findings")
                .addObject()
                .put("code", "DroppedByRule")
                .put("severity", "Error")
                .put("hop", "Rules")
                .put("message", "A rule drops it.")
                .put("evidence", "on a")
                .put("remedy", "Remove it.");
        ObjectNode trace = stored.withArray("/status/traces").addObject();
        trace.putObject("probe")
                .put("to", "ClusterIP")
                .put("address", "10.96.0.7:80")
                .put("protocol", "TCP");
        trace.withArray("/passages")
                .addObject()
                .put("direction", "Request")
                .put("node", "a")
                .put("pod", "shop/app")
                .put("end", "Left")
                .putArray("steps")
                .add("out eth0");
        trace.withArray("/passages")
                .addObject()
                .put("direction", "Request")
                .put("node", "a")
                .put("end", "NotSeen");
    }

    private String printed() {
        PrintStream before = System.out;
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        System.setOut(new PrintStream(out, true, UTF_8));
        try {
            new DiagnosisReport(Samples.read(stored, ServiceDiagnosis.class), new Terminal(false)).print(false);
        } finally {
            System.setOut(before);
        }
        return out.toString(UTF_8);
    }

    @Test
    void theTerminalHasTheCauseThenTheWayAndThenTheHops() {
        assertThat(printed()).startsWith("""
                shop/web, from shop/app.v2, is broken at the hop Rules.
                  Error DroppedByRule: A rule drops it.
                    Seen: on a
                    Fix:  Remove it.

                The way to ClusterIP 10.96.0.7:80/TCP
                  request pod shop/app  out eth0
                  request node a        NEVER ARRIVED

                """).contains("\nRules          BROKEN\n");
    }

    @Test
    void aPageHasTheTerminalsHeadlineAndWay() {
        Report report =
                DiagnosisReport.of(Samples.read(stored, ServiceDiagnosis.class), new ClusterVersions(null, List.of()));
        assertThat(List.of(HtmlReport.of(report), MarkdownReport.of(report)))
                .allSatisfy(page -> assertThat(page)
                        .contains("is broken at the hop Rules.", "request node a        NEVER ARRIVED"));
    }
}
