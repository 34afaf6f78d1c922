package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.churn.ChurnResult;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.ServiceChurn;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(CleanNodes.class)
class ServiceChurnTest {
    private static final String WORKERS = String.join(", ", Lab.WORKERS);

    @Test
    @Tag("gate")
    void eachNodeTimesEveryChangeAndNothingIsLeft() {
        ExperimentStatus<ChurnResult> status = new ServiceChurn(WORKERS, "services: 5, duration: 3s, baseline: 500ms")
                .apply()
                .awaitVerdict(Verdict.Passed);

        assertThat(status.nodes()).hasSize(2).allSatisfy(node -> {
            assertThat(node.propagation().count()).isEqualTo(15);
            assertThat(node.syncs().count()).isPositive();
        });
        assertThat(ServiceChurn.scratchObjects()).isEmpty();
    }

    @Test
    void aLongMinSyncPeriodMissesTheObjectiveUntilItIsLowered() {
        Lab.runProxy("--min-sync-period", "4s");

        ServiceChurn churn =
                new ServiceChurn(Lab.NFTABLES, "duration: 10s, propagateWithin: 2s, baseline: 500ms").apply();
        ExperimentStatus<ChurnResult> status = churn.awaitVerdict(Verdict.Failed);

        assertThat(status.nodes().getFirst().maxMillis()).isGreaterThan(3_500);
        assertThat(status.summary()).contains("minSyncPeriod of 4s", "Most of the delay is that period");
        assertThat(churn.recommendation().change()).contains("to 500ms (`--iptables-min-sync-period`)");
        Lab.runProxy("--min-sync-period", "500ms");
        churn.assertProved();
    }

    @Test
    void aSecondChurnIsRefusedAndAnAbortRemovesTheFirstsServices() {
        ServiceChurn first = new ServiceChurn(Lab.NFTABLES, "duration: 2m, baseline: 500ms")
                .apply()
                .awaitInjected();

        assertThat(new ServiceChurn(Lab.IPTABLES, "duration: 5s")
                        .apply()
                        .awaitVerdict(Verdict.Refused)
                        .summary())
                .contains("only one may at a time");
        assertThat(ServiceChurn.scratchObjects()).hasSize(40);
        first.abort();

        first.awaitVerdict(Verdict.Aborted);
        assertThat(ServiceChurn.scratchObjects()).isEmpty();
    }

    @Test
    void aQuotaRefusesItAndWhatWasMadeGoes() {
        Lab.kubectl("-n", Lab.NAMESPACE, "create", "quota", "few", "--hard=services=5")
                .ok();
        try {
            Lab.kubectl("-n", Lab.NAMESPACE, "wait", "quota/few", "--for=jsonpath={.status.used.services}")
                    .ok();

            assertThat(new ServiceChurn(WORKERS, "duration: 5s")
                            .apply()
                            .awaitVerdict(Verdict.Refused)
                            .summary())
                    .contains("exceeded quota");
            assertThat(ServiceChurn.scratchObjects()).isEmpty();
        } finally {
            Lab.kubectl("-n", Lab.NAMESPACE, "delete", "quota", "few").ok();
        }
    }

    @Test
    void aRestartOfKubeProxyIsNoPass() {
        ServiceChurn churn = new ServiceChurn(
                        Lab.IPTABLES, "services: 5, duration: 15s, propagateWithin: 60s, baseline: 500ms")
                .apply()
                .awaitInjected();
        Lab.signal(Lab.IPTABLES, "KILL", Lab.KUBE_PROXY);

        assertThat(churn.awaitVerdict(Verdict.Inconclusive).summary()).contains("kube-proxy ended or restarted");
    }
}
