package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProbeResult.Flow;
import dev.flushpoint.api.ProbeResult.From;
import dev.flushpoint.api.ProbeResult.To;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Services;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What an untouched node sees. */
@ExtendWith(CleanNodes.class)
class WitnessTest {
    @Test
    void theDamageIsLocalAndTheNodePortIsDownInBothFamilies() {
        Flush flush = Flush.start(
                Lab.NFTABLES,
                FlushKind.Rules,
                "recoverWithin: 1s, maxOutage: 2s, trials: 2, witness: control",
                Services.dualStackEcho());

        FlushResult result = flush.awaitResult(Verdict.Failed);

        for (Family family : Family.values()) {
            assertThat(Flush.probe(result, From.Witness, To.ClusterIP, Flow.NewTCP, family)
                            .failures())
                    .isZero();
            assertThat(Flush.probe(result, From.Witness, To.NodePort, Flow.NewTCP, family)
                            .outageMillis())
                    .isGreaterThan(result.objectiveMillis());
        }
        assertThat(result.trials().count()).isEqualTo(2);
        assertThat(flush.status().summary())
                .contains("From the witness, the ClusterIP stayed up and the NodePort of worker-nftables was down");
        Lab.eventually(() -> assertThat(Lab.API.resources(NodeRun.class).list().getItems())
                .hasSize(2)
                .allMatch(run -> run.getStatus().settled()));
    }

    /** As on a Docker host: the CNI lets its pods' traffic through, and only KUBE-FORWARD lets a NodePort's. */
    @Test
    void filterUnderAForwardDropPolicyKillsOnlyTheNodePort() {
        String cni =
                "iptables -%1$s FORWARD -i cni0 -j ACCEPT; iptables -%1$s FORWARD -o cni0 -j ACCEPT; iptables -P FORWARD %2$s";
        Lab.shell(Lab.IPTABLES, cni.formatted("A", "DROP")).ok();
        try {
            FlushResult result = Flush.start(Lab.IPTABLES, FlushKind.Filter, Flush.SHORT, "witness: control")
                    .awaitResult(Verdict.Failed);

            ProbeResult outside = Flush.probe(result, From.Witness, To.NodePort, Flow.NewTCP, Family.IPv4);
            assertThat(outside.timeouts()).isPositive();
            assertThat(result.outageMillis()).isEqualTo(outside.outageMillis());
            assertThat(result.probes())
                    .filteredOn(probe -> probe.failures() > 0)
                    .containsExactly(outside);
        } finally {
            Lab.shell(Lab.IPTABLES, cni.formatted("D", "ACCEPT")).ok();
        }
    }

    @Test
    void aWitnessThatCannotReachTheNodePortRefusesTheRun() {
        String block = "iptables -t raw -%s PREROUTING -s 198.18.0.10 -p tcp --dport 30000:32767 -j DROP";
        Lab.shell(Lab.IPTABLES, block.formatted("A")).ok();
        try {
            ExperimentStatus<FlushResult> status = Flush.start(Lab.IPTABLES, FlushKind.Rules, "witness: control")
                    .awaitVerdict(Verdict.Refused);

            assertThat(status.summary()).contains("The witness on control is not ready", "Witness to NodePort");
        } finally {
            Lab.shell(Lab.IPTABLES, block.formatted("D") + "; nft delete table ip raw")
                    .ok();
        }
    }
}
