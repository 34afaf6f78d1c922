package dev.flushpoint.e2e.apiserver;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Schedule;
import dev.flushpoint.e2e.lab.TestApp;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Collections;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What an application team may do, and what it is told. The team is the one of the example, and owns shop. */
@Tag("api")
@ExtendWith(SimulatedCluster.class)
class TeamsTest {
    private static final String TEAM = "--as=ada --as-group=shop-team";
    private static final String NOT_THERE = "in the namespace bank, where you may not test rollouts";
    private static final String OWN_GUARD = "{namespace: shop, name: db}";

    @BeforeAll
    static void bindRoles() throws IOException {
        Lab.apply("---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")
                .ok();
        Lab.apply(Files.readString(Lab.REPO.resolve("examples/teams/rollout-rights.yaml")))
                .ok();
        Lab.apply("""
            apiVersion: rbac.authorization.k8s.io/v1
            kind: ClusterRole
            metadata: {name: home-made}
            rules: [{apiGroups: [flushpoint.dev], resources: [rolloutexperiments, experimentschedules], verbs: [create]}]
            """).ok();
        Lab.kubectl("create", "clusterrolebinding", "home-made", "--clusterrole=home-made", "--user=pipeline")
                .ok();
        Lab.kubectl("create", "clusterrolebinding", "sre", "--clusterrole=flushpoint-experimenter", "--user=sre")
                .ok();
        Lab.eventually(() -> assertThat(create("--as=sre", rollout("bank", ""))).contains("created"));
    }

    private static String spec(String namespace, String guards) {
        return "{nodes: {names: [control]}, action: EvictOne, service: {namespace: %s, name: web}, abortIfDown: [%s]}"
                .formatted(namespace, guards);
    }

    private static String rollout(String namespace, String guards) {
        return "---\n{apiVersion: flushpoint.dev/v1alpha1, kind: RolloutExperiment, metadata: {name: %s}, spec: %s}"
                .formatted(namespace, spec(namespace, guards));
    }

    private static String create(String user, String yaml) {
        return Lab.kubectlWith(yaml, (user + " create --dry-run=server -f -").split(" "))
                .output();
    }

    private static String asTeam(String command) {
        return Lab.kubectl((TEAM + " " + command).split(" ")).output();
    }

    @Test
    void aTeamNamesOnlyItsOwnServicesAndFaultsNoNode() {
        String sevenOwn = String.join(",", Collections.nCopies(7, OWN_GUARD));

        assertThat(create(TEAM, rollout("shop", sevenOwn + "," + OWN_GUARD))).contains("created");
        assertThat(create(TEAM, rollout("bank", ""))).contains(NOT_THERE);
        assertThat(create(TEAM, rollout("shop", sevenOwn + ",{namespace: bank, name: db}")))
                .contains(NOT_THERE);
        assertThat(
                        create(
                                TEAM,
                                rollout("shop", "")
                                        .replace(
                                                "{name: shop}",
                                                "{name: shop, ownerReferences: [{apiVersion: v1, kind: Node, name: a, uid: a}]}")))
                .contains("cannot be given an owner");
        assertThat(create(TEAM, Flush.of("nodes: {names: [a]}, flush: Rules").yaml()))
                .contains("cannot create resource");
        assertThat(create(
                        TEAM, Schedule.yaml("a", "schedule: '@daily', template: {rollout: " + spec("shop", "") + "}")))
                .contains("cannot create resource");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"{selector: {matchLabels: {a: b}}, count: 11}", "{names: [control]}, probes: {interval: 9ms}"})
    void aTeamsProbesAreBounded(String nodes) {
        assertThat(create(TEAM, rollout("shop", "").replace("{names: [control]}", nodes)))
                .contains("at most 10 nodes");
    }

    @Test
    void aTeamAbortsAndDeletesOnlyItsOwn() {
        Lab.apply(rollout("shop", "").replace(", abortIfDown: []", "") + "\n" + rollout("bank", ""))
                .ok();
        String abort = " --type=merge -p {\"spec\":{\"abort\":true}}";

        assertThat(asTeam("patch roe/bank" + abort)).contains(NOT_THERE);
        assertThat(asTeam("delete roe/bank")).contains(NOT_THERE);
        assertThat(asTeam("patch roe/shop" + abort)).contains("patched");
        assertThat(asTeam("delete roe/shop")).contains("deleted");
    }

    @Test
    void otherRolesKeepEveryNamespace() {
        assertThat(create("--as=sre --as-group=shop-team", rollout("bank", ""))).contains("created");
        assertThat(create("--as=pipeline", rollout("bank", ""))).contains("created");
    }

    @Test
    void aScheduleGivesNoRightThatItsAuthorLacks() {
        String flush =
                Schedule.yaml("a", "schedule: '@daily', template: {ruleFlush: {nodes: {names: [a]}, flush: Rules}}");
        String rollout = Schedule.yaml("a", "schedule: '@daily', template: {rollout: " + spec("bank", "") + "}");

        assertThat(create("--as=sre", flush)).contains("created");
        assertThat(create("--as=pipeline", flush)).contains("to schedule ruleflushexperiments, you must be allowed");
        assertThat(create("--as=pipeline", rollout)).contains("created");
        assertThat(create("--as=pipeline --as-group=shop-team", rollout)).contains("in every namespace");
    }

    @Test
    void theOwnersOfAProbedServiceAndOfAGuardGetEvents() {
        TestApp.service("probed", "ports: [{port: 80}]");
        TestApp.service("guard", "ports: [{port: 80}]");
        try {
            Flush flush = Flush.start(
                    Lab.IPTABLES,
                    FlushKind.Service,
                    "recoverWithin: 100ms, maxOutage: 200ms, service: {namespace: shop, name: probed}",
                    "abortIfDown: [{namespace: shop, name: guard}]");
            flush.awaitVerdict(Verdict.Failed);

            Lab.eventually(() -> assertThat(describe("probed"))
                    .containsPattern(
                            "Normal +ExperimentProbing .*" + flush.name() + " probes this Service from worker-")
                    .containsPattern("Warning +ExperimentFault .* may fail")
                    .containsPattern("Normal +ExperimentEnded .* has ended as Failed"));
            Lab.eventually(() -> assertThat(describe("guard")).contains("stops if it goes down", "ExperimentEnded"));
        } finally {
            TestApp.clear();
        }
    }

    private static String describe(String service) {
        return Lab.kubectl("-n", TestApp.NAMESPACE, "describe", "service", service)
                .ok();
    }
}
