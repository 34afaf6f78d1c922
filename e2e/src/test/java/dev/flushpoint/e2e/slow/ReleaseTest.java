package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Kernel;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Pressure;
import dev.flushpoint.e2e.lab.RawNodeRuns;
import dev.flushpoint.e2e.lab.Run;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** The release changes under running experiments. */
@ExtendWith(CleanNodes.class)
class ReleaseTest {
    @TempDir
    Path folder;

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
            assertThat(RawNodeRuns.terminationOf(Lab.NFTABLES, "10s").reason()).isEqualTo("DiagnoseOnly");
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
    @Tag("gate")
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

    @Test
    @Tag("gate")
    void anUninstallDuringAFlush() throws IOException {
        assertAnUninstallLeavesNothingStuckAndAReinstallInjectsNothing(true);
    }

    @Test
    void anUninstallDuringAPressure() throws IOException {
        assertAnUninstallLeavesNothingStuckAndAReinstallInjectsNothing(false);
    }

    private void assertAnUninstallLeavesNothingStuckAndAReinstallInjectsNothing(boolean flushFirst) throws IOException {
        String values = Lab.saveValues(folder);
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
            Lab.uninstall();
            assertThat(Lab.API.nodes().withLabel(Names.ALLOW_FAULTS).list().getItems())
                    .isEmpty();
            String kinds =
                    "all,configmaps,serviceaccounts,leases,endpointslices,roles,rolebindings,resourcequotas,clusterroles,clusterrolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings";
            Lab.eventually(() -> assertThat(Lab.kubectl("-n", Lab.NAMESPACE, "get", kinds, "-o", "name")
                            .ok())
                    .doesNotContain("flushpoint"));
            Lab.WORKERS.forEach(Kernel::settled);
            assertThat(Lab.API.resources(NodeDataplane.class).list().getItems())
                    .isNotEmpty()
                    .allSatisfy(node -> assertThat(node.getStatus().conditions())
                            .extracting(Condition::reason)
                            .containsOnly("Uninstalled"));
            assertThat(Lab.plugin("", "nodes").exitCode()).isEqualTo(3);
            assertThat(Pressure.fillerEntries(Lab.IPTABLES)).isZero();
            assertThat(running.awaitVerdict(Verdict.Aborted).summary()).contains("uninstalled", "The node is clean");
            assertThat(Lab.kubectl("get", "flushpoint,noderuns", "-o", "yaml").ok())
                    .doesNotContain(Names.FINALIZER);
            Lab.kubectl("delete", running.reference(), "--timeout=5s").ok();
            assertAnInstallWarnsOfAnOldOptIn(values);
        } finally {
            Lab.install(Lab.REPO, values);
        }
        Flush.start(Lab.IPTABLES, FlushKind.Rules, "dryRun: true").awaitVerdict(Verdict.Planned);
        assertThat(queued.awaitVerdict(Verdict.Aborted).summary()).contains("Nothing was touched");
        assertThat(queued.runs()).isEmpty();
    }

    private static void assertAnInstallWarnsOfAnOldOptIn(String values) {
        Lab.kubectl("label", "node", Lab.IPTABLES, Names.ALLOW_FAULTS + "=true").ok();
        String chart = Lab.REPO.resolve("helm").toString();
        for (String mode : List.of("--set=diagnoseOnly=false", "--set=diagnoseOnly=true")) {
            assertThat(Lab.helm("install", "flushpoint", chart, values, mode, "--dry-run=server")
                            .ok())
                    .containsPattern("WARNING: these had opted in .*\\nnode/" + Lab.IPTABLES);
        }
    }
}
