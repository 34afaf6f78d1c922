package dev.flushpoint.cli.history;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.Figure;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.schedule.HistoryEntry;
import dev.flushpoint.cli.Samples;
import dev.flushpoint.cli.base.ClusterVersions;
import dev.flushpoint.cli.history.Comparison.Outcome;
import dev.flushpoint.cli.view.ComparisonReport;
import dev.flushpoint.cli.view.HistoryView;
import dev.flushpoint.cli.view.HtmlReport;
import dev.flushpoint.cli.view.MarkdownReport;
import dev.flushpoint.cli.view.Report;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ComparisonTest {
    private static final ClusterVersions NO_VERSIONS = new ClusterVersions(null, List.of());

    /** Newest first. */
    private final List<HistoryEntry> history = new ArrayList<>();

    /** @param runs such as {@code P900 F12000 R}: a verdict's first letter, and the outage in milliseconds */
    private void ran(String version, String template, Long upTo, String runs) {
        for (String run : runs.split(" ")) {
            Verdict verdict =
                    run.startsWith("P") ? Verdict.Passed : run.startsWith("F") ? Verdict.Failed : Verdict.Refused;
            history.addFirst(new HistoryEntry(
                    "nightly-" + history.size(),
                    "RuleFlushExperiment",
                    "2026-03-%02dT03:17:00Z".formatted(history.size() + 1),
                    verdict,
                    "It ran.",
                    "a",
                    new ProxyInfo(ProxyInfo.Mode.nftables, null, version, "5s", ProxyInfo.Source.configz),
                    run.length() == 1
                            ? null
                            : new Figure("outageMillis", Long.parseLong(run.substring(1)), 2_000, upTo),
                    template,
                    null));
        }
    }

    private Comparison upgrade() {
        return Comparison.ofUpgrade("nightly", history);
    }

    private static Experiment<?, ?> flush(String name, String verdict, long outageMillis, String flush) {
        ObjectNode stored = Samples.json("ruleflushexperiment");
        stored.withObject("/metadata").put("name", name);
        stored.withObject("/spec").put("flush", flush);
        stored.withObject("/status").put("verdict", verdict);
        stored.withObject("/status/nodes/0").put("outageMillis", outageMillis);
        return Samples.experiment(stored);
    }

    @ParameterizedTest
    @CsvSource({
        "P900 P1500 P1100, P1200 P3400,       , NoWorse, Chance explains up to 3.5s",
        "P900 P1500 P1100, P3600 P4000 P1000, , Worse,   from 1.1s with kube-proxy 1.33.4 nftables to 3.6s with",
        "P900,             P6000,         5000, NoWorse, Chance explains up to 10s",
        "P900,             P10100,        5000, Worse,   at most 10s",
        "P900 P1000,       P900 P950 F1100,   , Worse,   met before",
        "F12000 F12100,    F12050,            , NoWorse, missed on both sides",
        "F12000,           P11000,            , Better,  is met now",
        "P9000,            P1000,             , Better,  more of a drop",
        "P900,             F,                 , Worse,   no figure",
        "F12000,           F,                 , Unknown, no figure",
        "P900,             R R,               , Unknown, neither Passed nor Failed"
    })
    void anUpgradeIsWorseOnlyBeyondChance(String before, String after, Long upTo, Outcome outcome, String reason) {
        ran("1.33.4", "t", upTo, before);
        ran("1.34.3", "t", upTo, after);

        assertThat(upgrade().outcome()).isEqualTo(outcome);
        assertThat(upgrade().reason()).contains(reason);
    }

    @Test
    void aLongerSyncPeriodIsWorseEvenIfTheRunWasLucky() {
        ran("1.33.4", "t", 5_000L, "P4000 P3000");
        ran("1.34.3", "t", 30_000L, "P2000");

        assertThat(upgrade().outcome()).isEqualTo(Outcome.Worse);
        assertThat(upgrade().reason()).contains("With other timing it could now be 30s");
    }

    @Test
    void onlyTheLastUpgradeIsJudgedAndOnlyOnTheCurrentTemplate() {
        ran("1.31.4", "old", null, "P100");
        ran("1.32.0", "t", null, "P100");
        ran("1.33.4", "t", null, "P9000 R");
        ran("1.34.3", "t", null, "P9100");

        assertThat(upgrade().outcome()).isEqualTo(Outcome.NoWorse);
        assertThat(upgrade().groups())
                .extracting(RunGroup::median)
                .map(median -> median.orElseThrow())
                .containsExactly(100L, 9_000L, 9_100L);
        assertThat(upgrade().caveats())
                .containsExactly(
                        "Runs left out because the template was different: 1.",
                        "Runs left out because they measured nothing: 1.");
    }

    @Test
    void withNothingToCompareTheAnswerIsNotGreen() {
        assertThat(upgrade().outcome().exit().code()).isEqualTo(3);
        assertThat(HtmlReport.of(new ComparisonReport(upgrade()).report(NO_VERSIONS)))
                .contains("No run has been");

        ran("1.34.3", "t", null, "P900 P900");
        assertThat(upgrade().outcome().exit().code()).isEqualTo(3);
        assertThat(upgrade().reason()).contains("no upgrade to compare");
    }

    @Test
    void aPageDrawsEveryRunAndKeepsTheClustersTextAsText() {
        ran("1.33.4", "t", null, "P900 P1500");
        ran("<script>", "t", null, "F12000");
        Report report = new ComparisonReport(upgrade()).report(NO_VERSIONS);

        assertThat(HtmlReport.of(report))
                .containsSubsequence(
                        "Worse beyond (3.5s)", "<circle class=\"up\"", "<circle class=\"up\"", "<circle class=\"down\"")
                .contains("report nightly-2")
                .doesNotContain("<script>");
        assertThat(MarkdownReport.of(report))
                .contains("| 2 Passed | outage | 1.2s (900ms to 1.5s) |", "----o--o---", "---x  ");
    }

    @Test
    void twoRunsAreComparedByTheirFigures() {
        Comparison comparison =
                Comparison.ofRuns(flush("a", "Failed", 3_000, "Rules"), flush("b", "Failed", 9_000, "Rules"));
        assertThat(comparison.outcome()).isEqualTo(Outcome.Worse);
        assertThat(comparison.reason()).contains("from 3s with a to 9s with b");
    }

    @Test
    void aMilderFaultIsNotBetter() {
        Comparison comparison =
                Comparison.ofRuns(flush("a", "Failed", 9_000, "Rules"), flush("b", "Passed", 100, "Filter"));
        assertThat(comparison.outcome()).isEqualTo(Outcome.Unknown);
        assertThat(comparison.caveats()).containsExactly("Their specs differ in: flush.");
    }

    private static Experiment<?, ?> onTwoNodes(String name, long first, long second) {
        ObjectNode stored = Samples.json("ruleflushexperiment");
        stored.withObject("/metadata").put("name", name);
        ObjectNode one = stored.withObject("/status/nodes/0").put("name", "one").put("outageMillis", first);
        stored.withObject("/status")
                .putArray("nodes")
                .add(one)
                .add(one.deepCopy().put("name", "two").put("outageMillis", second));
        return Samples.experiment(stored);
    }

    @Test
    void eachNodeIsComparedWithItself() {
        Comparison comparison = Comparison.ofRuns(onTwoNodes("a", 30_000, 3_000), onTwoNodes("b", 3_000, 30_000));
        assertThat(comparison.outcome()).isEqualTo(Outcome.Worse);
        assertThat(comparison.reason()).contains("from 3s with a on two to 30s with b on two");
        assertThat(comparison.caveats()).containsExactly("On one: Better.", "On two: Worse.");
    }

    @Test
    void anInconclusiveRunIsNotCompared() {
        Comparison comparison =
                Comparison.ofRuns(flush("a", "Failed", 9_000, "Rules"), flush("b", "Inconclusive", 100, "Rules"));

        assertThat(comparison.outcome()).isEqualTo(Outcome.Unknown);
        assertThat(comparison.reason()).contains("b is Inconclusive");
    }

    @Test
    void runsOfDifferentKindsOrOneRunTwiceAreAUsageError() {
        Experiment<?, ?> flush = flush("a", "Failed", 3_000, "Rules");

        assertThatThrownBy(() -> Comparison.ofRuns(flush, Samples.experiment(Samples.json("rolloutexperiment"))))
                .hasMessageContaining("two experiments of one kind");
        assertThatThrownBy(() -> Comparison.ofRuns(flush, flush)).hasMessageContaining("Name two experiments");
    }

    @Test
    void storedExperimentsAreListedNewestFirstWithTheirKindsFigure() {
        List<Experiment<?, ?>> stored = new ArrayList<>();
        List.of("ruleflushexperiment", "rolloutexperiment", "proxyoutageexperiment")
                .forEach(name -> stored.add(Samples.experiment(Samples.json(name))));

        assertThat(HistoryView.table(StoredRuns.entries(stored)).rows())
                .extracting(row -> String.join(" | ", row.subList(3, 7)))
                .containsExactly(
                        "Failed | failed requests 6 | worker-iptables | 1.34.3 iptables-nft",
                        "Passed | catch up 1.2s | worker-nftables | 1.34.3 nftables",
                        "Failed | outage 3.1s | worker-nftables | 1.34.3 nftables");
    }
}
