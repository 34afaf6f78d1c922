package dev.flushpoint.cli.view;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.node.Writer;
import dev.flushpoint.cli.base.ClusterVersions;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class IncidentReportTest {
    private static final Writer NFT = new Writer("<b>nft", 7, "bash", 6, null, "firewalld.service", null);
    private static final Incident OPEN = new Incident(
            Incident.Cause.Unreachable,
            "2026-03-01T14:05:00.250Z",
            "the rule `<script>` dropped it",
            1,
            List.of("shop/web"),
            null,
            NFT,
            null,
            null,
            null,
            "DroppedByRule",
            "Run `x`.",
            List.of("Request, node a: <i>"),
            null,
            List.of());

    private static String page(Incident incident) {
        DataplaneStatus status =
                new DataplaneStatus(null, null, null, List.of(), List.of(incident), null, null, null, null, null);
        return HtmlReport.of(new IncidentReport("a", status, incident)
                .report(Instant.parse("2026-03-01T14:05:40Z"), new ClusterVersions("v1.35.0", List.of())));
    }

    @Test
    void anEndedIncidentSaysWhatWhenHowLongWhoAndWhatEndedIt() {
        assertThat(page(OPEN.ended("2026-03-01T14:05:12.250Z", Incident.EndedBy.Undone, NFT)))
                .contains(
                        "<code>&lt;script&gt;</code>",
                        "2026-03-01 14:05:00 UTC",
                        "for 12s",
                        "shop/web",
                        "started by bash (pid 6), in the unit firewalld.service",
                        "removed or changed by &lt;b&gt;nft")
                .doesNotContain("<script", "<b>", "<i>");
    }

    @Test
    void aPageOpensWithTheCauseTheBlastRadiusAndWhatToDo() {
        assertThat(page(OPEN))
                .containsSubsequence(
                        "Cause", "dropped it", "Blast radius", "shop/web", "What to do", "Run", "v1.35.0", "<h2>");
    }

    @Test
    void anOpenIncidentIsNotCalledOver() {
        assertThat(page(OPEN)).contains("Ongoing", "Not yet", "so far", "What to do");
    }
}
