package dev.flushpoint.e2e.apiserver;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.e2e.lab.Command;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Outage;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The API server denies the operator something that a run needs. */
@Tag("api")
@ExtendWith(SimulatedCluster.class)
class DenialTest {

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
        Lab.sleep(Duration.ofSeconds(2));
    }

    private static void deny(String resource) {
        Lab.apply(DENY.formatted(resource)).ok();
        // The API server loads policies once a second.
        Lab.sleep(Duration.ofSeconds(2));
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
}
