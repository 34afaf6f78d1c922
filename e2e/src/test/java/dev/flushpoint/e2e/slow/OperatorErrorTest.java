package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Command;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Rollout;
import dev.flushpoint.e2e.lab.TestApp;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The operator gets a server error, or is not running. */
@ExtendWith({CleanNodes.class, TestApp.class})
class OperatorErrorTest {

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
