package dev.flushpoint.cli.view;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.flushpoint.api.Collateral;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.Serialization;
import dev.flushpoint.api.churn.ChurnReport;
import dev.flushpoint.api.churn.Propagation;
import dev.flushpoint.api.churn.ProxySyncs;
import dev.flushpoint.api.registry.Kinds;
import dev.flushpoint.cli.Samples;
import dev.flushpoint.cli.base.ClusterVersions;
import dev.flushpoint.results.ChartMark;
import io.fabric8.kubernetes.api.model.NodeSystemInfoBuilder;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Each test starts from a result that a real cluster stored. */
class ExperimentReportTest {
    private static final ClusterVersions VERSIONS = new ClusterVersions(
            "v1.35.0",
            List.of(new NodeSystemInfoBuilder()
                    .withKubeletVersion("v1.35.1")
                    .withKernelVersion("6.1.0")
                    .build()));

    private final Stored flush = new Stored("ruleflushexperiment", "flush");
    private final Stored rollout = new Stored("rolloutexperiment", "rollout");
    private final Stored outage = new Stored("proxyoutageexperiment", "outage");
    private final Stored pressure = new Stored("conntrackpressure", "pressure");

    record Stored(ObjectNode experiment, ObjectNode run) {
        Stored(String experiment, String kind) {
            this(Samples.json(experiment), Samples.json("noderun-" + kind));
        }

        Report report() {
            return ExperimentReport.of(Samples.experiment(experiment), List.of(Samples.run(run)), "spec", VERSIONS);
        }

        String fact(String name) {
            return report().opening().stream()
                    .filter(fact -> fact.name().equals(name))
                    .map(Fact::text)
                    .findFirst()
                    .orElse("");
        }

        List<Section.Chart> charts() {
            return report().sections().stream()
                    .filter(Section.Chart.class::isInstance)
                    .map(Section.Chart.class::cast)
                    .toList();
        }

        ChartMark mark(String name) {
            return charts().stream()
                    .flatMap(chart -> chart.timeline().marks().stream())
                    .filter(mark -> mark.name().equals(name))
                    .findFirst()
                    .orElseThrow();
        }

        ObjectNode at(String pointer) {
            return (ObjectNode) run.at(pointer);
        }

        ObjectNode status() {
            return (ObjectNode) experiment.get("status");
        }

        ObjectNode condition(String type) {
            return (ObjectNode) status().get("conditions")
                    .valueStream()
                    .filter(condition -> condition.get("type").asText().equals(type))
                    .findFirst()
                    .orElseThrow();
        }

        @Override
        public String toString() {
            return experiment.get("kind").asText();
        }
    }

    /** A churn's nodes observe as a rollout's do, so this is the stored rollout with a churn's measurements. */
    private static Stored churn(long meanSyncMillis) {
        Stored churn = new Stored("rolloutexperiment", "rollout");
        churn.experiment.put("kind", "ServiceChurnExperiment");
        churn.status().remove("timeline");
        churn.at("/spec").remove("rollout");
        churn.at("/spec").putObject("churn");
        ProbeSummary seen = Samples.read(churn.at("/status/rollout/seen"), ProbeSummary.class);
        ChurnReport report = new ChurnReport(
                2_020,
                150,
                new Propagation(150, 900, 3_100, 5_200, 6_000, 6_400),
                null,
                new ProxySyncs(12, meanSyncMillis, 1_000L),
                false,
                seen);
        churn.at("/status").remove("rollout");
        churn.at("/status").set("churn", Serialization.lenient().convertValue(report, JsonNode.class));
        return churn;
    }

    static Stream<Stored> everyKind() {
        ExperimentReportTest all = new ExperimentReportTest();
        return Stream.of(all.flush, all.rollout, all.outage, all.pressure, churn(2_500));
    }

    @ParameterizedTest
    @MethodSource("everyKind")
    void aPageOpensWithTheCauseTheBlastRadiusAndWhatToDoAndNamesTheVersions(Stored stored) {
        for (String page : List.of(HtmlReport.of(stored.report()), MarkdownReport.of(stored.report()))) {
            assertThat(page)
                    .containsSubsequence(
                            "Cause", "The experiment ", "Blast radius", "What to do", "Versions", "Host to ClusterIP")
                    .containsSubsequence("In the run: kube-proxy 1.34.3", "written: Kubernetes v1.35.0", "Linux 6.1.0");
        }
    }

    @ParameterizedTest
    @MethodSource("everyKind")
    void aChartDrawsTheObjectiveAndExplainsEveryMark(Stored stored) {
        Stream<ChartMark> marks = stored.charts().stream().flatMap(chart -> chart.timeline().marks().stream());
        String html = HtmlReport.of(stored.report());
        String markdown = MarkdownReport.of(stored.report());

        assertThat(html).contains("<rect class=\"Objective\"", "no probe sent", "<dt>NewTCP</dt>");
        assertThat(markdown).containsPattern("\\[-+] Objective").contains("_ no probe");
        assertThat(marks).hasSizeGreaterThan(2).allSatisfy(mark -> {
            assertThat(html).contains("<dt>%s</dt><dd>%s".formatted(mark.name(), mark.meaning()));
            assertThat(markdown).contains("- **%s:** %s".formatted(mark.name(), mark.meaning()));
        });
    }

    @Test
    void bothPagesListTheCollateral() {
        List<Collateral.Affected> web = List.of(new Collateral.Affected("a", "shop/web", "app", null));
        Collateral hit = new Collateral(web, 7, List.of(), 0, 0, List.of("a"), List.of());
        pressure.status().set("collateral", Serialization.lenient().convertValue(hit, JsonNode.class));

        assertThat(List.of(HtmlReport.of(pressure.report()), MarkdownReport.of(pressure.report())))
                .allSatisfy(page -> assertThat(page)
                        .containsSubsequence(
                                "Restarted during the fault: shop/web", "What to do", "7 more, not listed"));
    }

    @Test
    void everyKindIsAmongTheSamples() {
        assertThat(everyKind().map(Stored::toString))
                .containsExactlyInAnyOrderElementsOf(
                        Kinds.EXPERIMENTS.stream().map(Class::getSimpleName).toList());
    }

    @Test
    void aChurnDrawsItsDistributionAndAdvisesByWhereTheTimeWent() {
        assertThat(churn(2_500).charts().getLast().timeline().marks())
                .extracting(ChartMark::label)
                .contains("Objective (each change within 5s)", "minSyncPeriod (1s)", "Median (3.1s)", "Slowest (6.4s)");
        assertThat(churn(2_500).fact(Report.WHAT_TO_DO)).contains("on a node in nftables mode");
        assertThat(churn(100).fact(Report.WHAT_TO_DO)).contains("do not explain the slowest change");

        Stored throttled = churn(100);
        throttled.at("/status/churn/syncs").put("minSyncPeriodMillis", 6_000);
        assertThat(throttled.fact(Report.WHAT_TO_DO)).contains("Lower kube-proxy's `minSyncPeriod`");
    }

    @Test
    void aHeldLocksCatchUpPastTheSyncPeriodIsWithinItsObjectiveAndSaysWhy() {
        outage.at("/spec/outage").put("action", "HoldLock");
        outage.at("/status/outage").put("catchUpMillis", 5_400);

        assertThat(outage.mark("Objective").detail()).isEqualTo("caught up within 6s");
        assertThat(outage.mark("Lock freed").atMillis()).isCloseTo(5_000, within(50L));
        assertThat(outage.fact("Past a limit")).containsSubsequence("5.4s", "sync period of 5s", "retries");
    }

    @Test
    void aUdpRolloutShowsHowLongFlowsStayedAndDoesNotAdviseASleepAlone() {
        rollout.at("/status/rollout/departures/0")
                .putObject("udp")
                .put("fixedPortMillis", 1_200)
                .put("oneWayMillis", 2_500)
                .put("moved", true);
        rollout.at("/status/rollout/seen/probes/0").put("refused", 0);

        assertThat(rollout.mark("UDP flows on the pod").untilMillis()
                        - rollout.mark("Pod deleted").atMillis())
                .isEqualTo(2_500);
        assertThat(rollout.fact(Report.CAUSE)).contains("on a pod that left for 1.2s", "one-way sender for 2.5s");
        assertThat(rollout.fact(Report.WHAT_TO_DO)).contains("readiness probe");
    }

    @Test
    void onALossyNetworkAFailureDoesNotPlaceTheDeletions() {
        rollout.run
                .withArray("/status/coverage")
                .addObject()
                .putObject("baseline")
                .put("attempts", 100)
                .put("lost", 1);

        assertThat(rollout.mark("Pod deleted").ownAxis()).isTrue();
    }

    @Test
    void aFailedFlushSaysWhyNothingHealedWhatWasHitAndTheFix() {
        assertThat(flush.fact(Report.CAUSE)).contains("59 rules", "worker-nftables", "Syncs write only what changed");
        assertThat(flush.fact(Report.BLAST_RADIUS))
                .contains("3 of the 3 Services", "611 of 968 (63%) of the probes")
                .contains("already open kept working", "on the witness kept working");
        assertThat(flush.fact(Report.WHAT_TO_DO)).contains("watch.repair", "repair worker-nftables");
        assertThat(flush.mark("Objective").untilMillis()).isEqualTo(1_000);
    }

    @ParameterizedTest
    @CsvSource({
        "shop/web, --accept-healed-by ServiceChange",
        "flushpoint/flushpoint-resync, Do not count this as a pass"
    })
    void onlyTheClustersOwnChangesAreWorthAccepting(String changed, String advice) {
        flush.status().put("verdict", "Inconclusive");
        flush.experiment.withObject("/status/nodes/0").put("verdict", "Inconclusive");
        flush.at("/status/flush/trials/0")
                .put("outageMillis", 500)
                .put("recoveredBy", "KubeProxy")
                .put("recoveryTrigger", "ServiceChange")
                .putArray("serviceChanges")
                .add(changed);

        assertThat(flush.fact(Report.WHAT_TO_DO)).contains(advice);
    }

    @Test
    void anOutagePastTheAgentsDeadlineSaysWhy() {
        flush.at("/status/flush").put("maxOutageMillis", 12_000);
        flush.at("/status/flush/trials/0")
                .put("outageMillis", 14_000)
                .put("rulesBackMillis", 13_800)
                .put("repairMillis", 1_800);

        assertThat(flush.fact("Past a limit"))
                .containsSubsequence("12s is when the agent starts to repair", "took 1.8s", "13.8s", "until 14s");
        assertThat(flush.mark("Agent's deadline").atMillis()).isEqualTo(12_000);
    }

    @Test
    void aFigureThatRoundsToItsBoundNeedsNoWord() {
        flush.at("/status/flush/trials/0").put("outageMillis", 3_010).put("rulesBackMillis", 3_040);

        assertThat(flush.fact("Past a limit")).isEmpty();
    }

    @Test
    void aRepairLaterThanThePredictionSaysWhy() {
        flush.at("/status/flush").put("maxOutageMillis", 12_000);
        flush.at("/status/flush/prediction").put("heals", "WithinSyncPeriod").put("within", "2s");
        flush.at("/status/flush/trials/0").put("recoveredBy", "KubeProxy").put("recoveryTrigger", "Canary");

        assertThat(flush.fact("Past a limit")).containsSubsequence("3.2s", "within 2s", "takes time itself");
        assertThat(flush.fact(Report.WHAT_TO_DO)).contains("lower its sync period");
    }

    @Test
    void theOtherKindsSayWhyAFigureIsPastItsBound() {
        outage.at("/status/outage").put("healthSilentMillis", 6_400);
        pressure.at("/status/pressure/trial/probes/0").put("outageMillis", 5_900);
        pressure.at("/status/pressure/trial").put("peakEntries", 262_150);

        assertThat(outage.fact("Past a limit")).containsSubsequence("6.4s", "limited to 5s", "has synced");
        assertThat(pressure.fact("Past a limit"))
                .containsSubsequence("5.9s", "hold was 5s", "the release", "262150", "limit of 262144");
    }

    @Test
    void theProgressSaysThatAnOutageCanOutlastTheFault() {
        ExperimentStatus<?> ended = Samples.experiment(flush.experiment).getStatus();
        flush.status().put("summary", "The agent ends it within 12s.");
        flush.condition("Restored").put("status", "False").put("reason", "FaultInjected");

        assertThat(LiveView.summary(Samples.experiment(flush.experiment).getStatus()))
                .containsSubsequence("within 12s", "an outage can last longer");
        assertThat(LiveView.summary(ended)).isEqualTo(ended.summary());
    }

    @Test
    void aPauseOfFiveSecondsIsDrawnAsFiveSeconds() {
        assertThat(outage.mark("kube-proxy back").atMillis()).isCloseTo(5_000, within(50L));
        assertThat(outage.mark("Caught up").atMillis()).isCloseTo(6_206, within(50L));
    }

    @Test
    void aPressuresObjectiveCoversTheHoldAndNotTheFilling() {
        ChartMark hold = pressure.mark("Objective");

        assertThat(hold.atMillis()).isCloseTo(350, within(50L));
        assertThat(hold.untilMillis() - hold.atMillis()).isEqualTo(5_000);
    }

    @ParameterizedTest
    @CsvSource({
        "7,   7000, 7 of 128 (5.5%),  intermittent over 7s",
        "64,  2800, 64 of 128 (50%),  intermittent over 2.8s",
        "64,  1400, 64 of 128 (50%),  1.4s",
        "2,   0,    2 of 128 (1.6%),  none: isolated failures",
        "0,   0,    0 of 128,         none"
    })
    void onlyFailuresWithoutSuccessesBetweenThemAreAnOutage(int failed, int spanMillis, String share, String shown) {
        rollout.at("/status/rollout/seen/probes/0")
                .put("sent", 128)
                .put("refused", failed)
                .put("outageMillis", spanMillis);

        assertThat(MarkdownReport.of(rollout.report()))
                .contains("| %s | 0 | %d | 0 | 0 | %s |".formatted(share, failed, shown));
    }

    @Test
    void aRolloutsDeletionIsDrawnAgainstItsFailures() {
        ChartMark deleted = rollout.mark("Pod deleted");

        assertThat(rollout.charts()).hasSize(1);
        assertThat(deleted.label()).contains("web-f5867dc94-fdlb6");
        // The baseline ended 531ms into the recording, and the first failure came at 1025ms, 349ms before the deletion.
        assertThat(deleted.atMillis()).isEqualTo(1_025 - 531 + 349);
        assertThat(deleted.untilMillis() - deleted.atMillis()).isEqualTo(404);
        assertThat(rollout.fact(Report.CAUSE)).contains("stopped answering 696ms before its rule was gone");
        assertThat(rollout.fact("Result"))
                .isEqualTo(rollout.status().get("summary").asText());
    }

    @ParameterizedTest
    @CsvSource(
            quoteCharacter = '"',
            value = {"0, `kubectl -n shop patch deployment/web -p '{", "3, preStop sleep is long enough"})
    void aRolloutsAdviceComesFromItsFields(int preStopSeconds, String advice) {
        rollout.status().put("summary", "Reworded.");
        rollout.status().putObject("workload").put("owner", "deployment/web").put("preStopSeconds", preStopSeconds);
        assertThat(rollout.fact(Report.WHAT_TO_DO)).contains(advice);
    }

    @Test
    void aRolloutThatWasStoredWithoutItsWorkloadStillShowsTheSleepAndTheCommand() {
        assertThat(rollout.fact(Report.WHAT_TO_DO)).contains("serve for 3s");
        assertThat(rollout.fact("Result")).contains("kubectl -n shop patch deployment/web -p '{");
    }

    @Test
    void withoutAFailureARolloutsDeletionsAreNotPlacedAmongTheProbes() {
        rollout.at("/status/rollout").remove("firstFailureMillis");
        rollout.at("/status/recordings/0/lanes/0").put("cells", ".".repeat(57));

        assertThat(rollout.charts())
                .extracting(chart ->
                        chart.timeline().marks().stream().map(ChartMark::name).toList())
                .containsExactly(
                        List.of("Baseline ended", "Objective"), List.of("Pod deleted", "Pod stopped answering"));
        assertThat(HtmlReport.of(rollout.report())).doesNotContain("NaN", "Infinity");
        assertThat(MarkdownReport.of(rollout.report())).containsPattern("\\[-+] Pod deleted");
    }

    @Test
    void aSettingFarPastTheTrialDoesNotShrinkIt() {
        flush.at("/status/proxy").put("syncPeriod", "1h");

        assertThat(flush.charts().getFirst().timeline().lengthMillis()).isEqualTo(5_500);
        assertThat(HtmlReport.of(flush.report())).contains("Sync period (1h), past the chart's end");
    }

    @Test
    void aNodeThatIsNotKnownToBeCleanComesBeforeAnyOtherAdvice() {
        flush.status().put("verdict", "Error");
        flush.condition("Restored").put("status", "Unknown");

        assertThat(flush.fact(Report.WHAT_TO_DO)).startsWith("A node is not known to be clean");
    }

    @Test
    void withoutMeasurementsOnlyARefusalHasNoBlastRadius() {
        flush.run.remove("status");
        flush.status().put("verdict", "Error");
        assertThat(flush.fact(Report.BLAST_RADIUS)).startsWith("Not known");

        flush.status().put("verdict", "Refused").put("summary", "a has not opted in.");
        flush.condition("Injected").put("status", "False");
        assertThat(flush.fact(Report.CAUSE)).isEqualTo("a has not opted in.");
        assertThat(flush.fact(Report.BLAST_RADIUS)).startsWith("None");
    }
}
