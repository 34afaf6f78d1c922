package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushKind;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Command;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Outage;
import dev.flushpoint.e2e.lab.Rollout;
import dev.flushpoint.e2e.lab.TestApp;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The operator is denied something, or is not there. */
@ExtendWith({CleanNodes.class, TestApp.class})
class OperatorErrorTest {
    private static final String DENY = """
            ---
            {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: deny}, spec: {
              matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], resources: [%s], operations: [CREATE]}]},
              validations: [{expression: "false", message: not in this cluster}]}}
            ---
            {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: deny}, spec: {policyName: deny, validationActions: [Deny]}}
            """;

    @AfterEach
    void allowAgain() {
        Lab.kubectl(
                        "delete",
                        "--ignore-not-found",
                        "validatingadmissionpolicy/deny",
                        "validatingadmissionpolicybinding/deny",
                        "node/agentless")
                .ok();
        Lab.kubectl("-n", Lab.NAMESPACE, "delete", "--ignore-not-found", "quota/none")
                .ok();
        Lab.rest(Duration.ofSeconds(2));
    }

    private static void deny(String resource) {
        Lab.apply(DENY.formatted(resource)).ok();
        // The API server loads policies once a second.
        Lab.rest(Duration.ofSeconds(2));
    }

    @ParameterizedTest
    @ValueSource(strings = {Lab.NFTABLES, "agentless"})
    void aServiceQuotaIsNamedAndHoldsNothing(String node) {
        Lab.apply(
                        "---\n{apiVersion: v1, kind: Node, metadata: {name: agentless, labels: {flushpoint.dev/allow-faults: 'true'}}}")
                .ok();
        Lab.kubectl("-n", Lab.NAMESPACE, "create", "quota", "none", "--hard=services=1")
                .ok();
        Lab.kubectl("-n", Lab.NAMESPACE, "wait", "quota/none", "--for=jsonpath={.status.used.services}")
                .ok();
        Outage outage = new Outage(node, "action: Pause, duration: 2s").apply();
        Lab.kubectl("wait", "--for=condition=Complete", outage.reference(), "--timeout=70s")
                .ok();
        assertThat(outage.awaitVerdict(Verdict.Refused).summary()).contains("scratch Service", "exceeded quota: none");
        Lab.kubectl("delete", outage.reference(), "--timeout=10s").ok();
        Flush.start(Lab.IPTABLES, FlushKind.Service, "recoverWithin: 200ms, maxOutage: 1s")
                .awaitVerdict(Verdict.Failed);
    }

    @Test
    void anErrorAppearsInTheExperimentAndBlocksNoDeletion() {
        deny("noderuns");
        Flush deleted = Flush.start(Lab.IPTABLES, FlushKind.Rules);
        Flush left = Flush.start(Lab.NFTABLES, FlushKind.Rules);
        Lab.eventually(() -> assertThat(deleted.status().summary()).contains("not in this cluster", "keeps trying"));
        Lab.kubectl("delete", deleted.reference(), "--timeout=10s").ok();
        assertThat(left.awaitVerdict(Verdict.Error).summary()).contains("not in this cluster", "Nothing was touched");
    }

    @Test
    void anErrorEndsADiagnosisAsNotChecked() {
        deny("nodeinspections");
        Command run = Lab.plugin("", "diagnose", "flushpoint/flushpoint-echo");
        assertThat(run.output())
                .contains("could not be checked", "not in this cluster")
                .doesNotContain(" ok\n");
        assertThat(run.exitCode()).isEqualTo(3);
    }

    @Test
    void anEvictionThatFailsWithAServerErrorIsAnError() {
        TestApp.app("web", 2);
        TestApp.optIn();
        Rollout rollout = new Rollout(Lab.IPTABLES, "web", "action: EvictOne, timeout: 10s");
        Lab.signalAgent(Lab.IPTABLES, "STOP");
        try {
            rollout.apply();
            Lab.eventually(() -> assertThat(rollout.runs()).isNotEmpty());
            // The API server answers 500 for a pod that two budgets cover.
            for (String budget : List.of("one", "two")) {
                TestApp.apply(
                        "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s}, spec: {minAvailable: 1, selector: {}}}"
                                .formatted(budget));
                Lab.kubectl(
                                "-n",
                                TestApp.NAMESPACE,
                                "wait",
                                "pdb/" + budget,
                                "--for=jsonpath={.status.disruptionsAllowed}=1")
                        .ok();
            }
        } finally {
            Lab.signalAgent(Lab.IPTABLES, "CONT");
        }
        assertThat(rollout.awaitVerdict(Verdict.Error).summary())
                .contains("injection failed", "more than one PodDisruptionBudget");
    }

    @Test
    void thePluginSaysWhatItWaitsForAndLeadsOutWhenTheOperatorIsGone() {
        Flush flush = Flush.start(Lab.NFTABLES, FlushKind.Service, "recoverWithin: 3s, maxOutage: 8s")
                .awaitInjected();
        assertThat(Lab.plugin("", "abort", "--force", "absent").exitCode()).isEqualTo(2);
        Lab.signalOperator("control", "STOP");
        try {
            Command diagnose = Lab.plugin("", "diagnose", "flushpoint/flushpoint-echo", "--timeout=7s");
            assertThat(diagnose.output()).contains("Waiting for the operator", "did not take up");
            assertThat(diagnose.exitCode()).isEqualTo(3);
            Command abort = Lab.plugin("", "abort", flush.name(), "--timeout=10s");
            assertThat(abort.output()).contains("The operator is not running", "abort --force");
            assertThat(abort.exitCode()).isEqualTo(3);
            assertThat(Lab.plugin("", "doctor").output()).contains("does not renew its Lease", "not ready");

            assertThat(Lab.plugin("", "abort", "--force", flush.name()).exitCode())
                    .isEqualTo(3);
            assertThat(flush.status().summary()).contains("that was not observed");
            Lab.kubectl("delete", flush.reference(), "--timeout=10s").ok();
            Lab.eventually(() -> assertThat(flush.runs()).isEmpty());
        } finally {
            Lab.signalOperator("control", "KILL");
            Lab.awaitProduct();
        }
    }
}
