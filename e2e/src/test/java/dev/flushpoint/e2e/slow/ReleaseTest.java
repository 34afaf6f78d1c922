package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushKind;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.api.run.TimelineEvent;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Kernel;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Pressure;
import dev.flushpoint.e2e.lab.RawNodeRuns;
import dev.flushpoint.e2e.lab.Run;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Gatherers;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The release changes under running experiments. */
@ExtendWith(CleanNodes.class)
class ReleaseTest {
    @TempDir
    Path folder;

    @Test
    void twentyExperimentsTakeTurnsAcrossAFailover() {
        String leader = Lab.pid("control", Lab.OPERATOR);
        scaleOperator(2);
        List<Run<?, ?>> runs = IntStream.range(0, 20)
                .<Run<?, ?>>mapToObj(i -> i % 5 == 4
                        ? Pressure.of(Lab.WORKERS.get(i % 2), "fillPercent: 10, duration: 1s")
                        : Flush.of(
                                "nodes: {names: [%s]}, flush: Service, baseline: 100ms, recoverWithin: 100ms, maxOutage: 300ms"
                                        .formatted(Lab.WORKERS.get(i % 2))))
                .toList();
        try {
            Lab.apply(runs.stream().map(Run::yaml).collect(Collectors.joining("\n")))
                    .ok();
            awaitFinished(runs, 3);
            // A frozen leader wakes up in the middle of whatever it was doing, after another has taken over.
            Lab.kill("control", "STOP", leader);
            try {
                awaitFinished(runs, 6);
            } finally {
                Lab.kill("control", "CONT", leader);
            }
            runs.forEach(run -> assertThat(run.awaitComplete().verdict())
                    .as(run.status().summary())
                    .isIn(Verdict.Failed, Verdict.Passed, Verdict.Inconclusive));
        } finally {
            scaleOperator(1);
        }
        List<TimelineEvent.Kind> steps = runs.stream()
                .flatMap(run -> run.runs().stream())
                .flatMap(run -> run.getStatus().timeline().stream())
                .filter(step ->
                        step.kind() == TimelineEvent.Kind.Injected || step.kind() == TimelineEvent.Kind.Restored)
                .sorted(Comparator.comparing(step -> Instant.parse(step.time())))
                .map(TimelineEvent::kind)
                .toList();
        assertThat(steps.stream().gather(Gatherers.windowFixed(2)))
                .hasSize(20)
                .containsOnly(List.of(TimelineEvent.Kind.Injected, TimelineEvent.Kind.Restored));
    }

    private static void awaitFinished(List<Run<?, ?>> runs, int count) {
        Lab.eventually(() -> assertThat(runs)
                .filteredOn(run -> run.status().verdict() != null)
                .hasSizeGreaterThanOrEqualTo(count));
    }

    private static void scaleOperator(int replicas) {
        Lab.kubectl("-n", Lab.NAMESPACE, "scale", "deployment/flushpoint-operator", "--replicas=" + replicas)
                .ok();
        Lab.awaitRollout("deployment/flushpoint-operator");
        Lab.awaitProduct();
    }

    @Test
    void anUpgradeEndsTheFaultAndADiagnoseOnlyInstallRefusesAll() {
        Flush flush = Flush.start(Lab.IPTABLES, FlushKind.Rules, Flush.LONG).awaitInjected();
        try {
            Lab.upgrade("diagnoseOnly=true");
            assertThat(flush.awaitVerdict(Verdict.Aborted).summary())
                    .contains("agent was shut down", "The node is clean");
            Pressure.start(Lab.NFTABLES, "fillPercent: 10, duration: 1s")
                    .assertRefused(Reason.DiagnoseOnly, "diagnoseOnly=false");
            assertThat(Lab.plugin("", "doctor").output())
                    .contains("only diagnoses")
                    .doesNotContain("You may run");
            assertThat(RawNodeRuns.endingOf(Lab.NFTABLES, "10s").reason()).isEqualTo("DiagnoseOnly");
            assertThat(Lab.kubectl(
                                    "auth",
                                    "can-i",
                                    "create",
                                    "pods",
                                    "-n",
                                    Lab.NAMESPACE,
                                    "--as=system:serviceaccount:flushpoint:flushpoint-operator")
                            .output())
                    .contains("no");
        } finally {
            Lab.upgrade("diagnoseOnly=false");
            Lab.awaitRollout("deployment/" + Lab.ECHO);
        }
    }

    @Test
    void anUpgradeReleasesAFullTable() {
        Pressure pressure =
                Pressure.start(Lab.IPTABLES, "fillPercent: 90, duration: 2m").awaitInjected();
        try {
            Lab.upgrade("limits.maxFaultDuration=4m");
            assertThat(pressure.awaitVerdict(Verdict.Aborted).summary())
                    .contains("agent was shut down", "The node is clean");
        } finally {
            Lab.upgrade("limits.maxFaultDuration=5m");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anUninstallLeavesNothingStuckAndAReinstallInjectsNothing(boolean flushFirst) throws IOException {
        Path values = Files.writeString(
                folder.resolve("values.yaml"),
                Lab.helm("get", "values", "flushpoint", "-o", "yaml").ok());
        Flush flush =
                Flush.of("nodes: {names: [%s]}, flush: Rules, baseline: 500ms, %s".formatted(Lab.NFTABLES, Flush.LONG));
        Pressure pressure = Pressure.of(Lab.IPTABLES, "fillPercent: 100, duration: 2m");
        Run<?, ?> running = flushFirst ? flush : pressure;
        Run<?, ?> queued = flushFirst ? pressure : flush;
        Flush unwanted = Flush.of("nodes: {names: [%s]}, flush: Rules".formatted(Lab.IPTABLES));
        running.apply();
        running.awaitInjected();
        queued.apply();
        unwanted.apply();
        Lab.eventually(() -> assertThat(unwanted.status().summary()).contains("is held by"));
        Lab.kubectl("delete", unwanted.reference(), "--timeout=5s").ok();
        try {
            Lab.helm("uninstall", "flushpoint", "--wait", "--timeout=4m").ok();
            Lab.eventually(() -> assertThat(
                            Lab.API.pods().inNamespace(Lab.NAMESPACE).list().getItems())
                    .isEmpty());
            Lab.WORKERS.forEach(Kernel::settled);
            assertThat(Lab.API.resources(NodeDataplane.class).list().getItems())
                    .isNotEmpty()
                    .allSatisfy(node -> assertThat(node.getStatus().conditions())
                            .extracting(Condition::reason)
                            .containsOnly("Uninstalled"));
            assertThat(Lab.plugin("", "nodes").exitCode()).isEqualTo(3);
            assertThat(Pressure.fillerEntries(Lab.IPTABLES)).isZero();
            assertThat(running.awaitVerdict(Verdict.Aborted).summary()).contains("uninstalled", "The node is clean");
            assertThat(Lab.kubectl("get", "flushpoint", "-o", "yaml").ok()).doesNotContain(Names.FINALIZER);
            Lab.kubectl("delete", running.reference(), "--timeout=5s").ok();
        } finally {
            Lab.helm(
                            "upgrade",
                            "--install",
                            "flushpoint",
                            Lab.REPO.resolve("helm").toString(),
                            "--values",
                            values.toString(),
                            "--wait")
                    .ok();
            Lab.awaitProduct();
        }
        Flush.start(Lab.IPTABLES, FlushKind.Rules, "dryRun: true").awaitVerdict(Verdict.Planned);
        assertThat(queued.awaitVerdict(Verdict.Aborted).summary()).contains("Nothing was touched");
        assertThat(queued.runs()).isEmpty();
    }
}
