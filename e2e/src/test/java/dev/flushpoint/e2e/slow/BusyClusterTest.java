package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Services;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Flushes while an unrelated Service's endpoints change once a second. CASES sets the number of runs of each. */
@ExtendWith(CleanNodes.class)
class BusyClusterTest {
    private static final String SPEC = "recoverWithin: 3500ms, maxOutage: 4s, acceptHealedBy: [ServiceChange]";

    private final ScheduledExecutorService churn = Executors.newSingleThreadScheduledExecutor();
    private Future<?> changes;

    @BeforeEach
    void startChurn() {
        Services.create("unrelated", 9000);
        AtomicInteger port = new AtomicInteger(9000);
        changes = churn.scheduleAtFixedRate(
                () -> Lab.API
                        .services()
                        .inNamespace(Lab.NAMESPACE)
                        .withName("unrelated")
                        .patch(
                                PatchContext.of(PatchType.JSON_MERGE),
                                "{\"spec\":{\"ports\":[{\"port\":80,\"targetPort\":%d}]}}"
                                        .formatted(port.incrementAndGet())),
                0,
                1,
                TimeUnit.SECONDS);
    }

    @AfterEach
    void stopChurn() {
        boolean ranThroughout = !changes.isDone();
        churn.close();
        assertThat(ranThroughout).isTrue();
    }

    @ParameterizedTest
    @CsvSource({
        "worker-iptables, Service,    Passed, In a quiet hour",
        "worker-iptables, Everything, Passed, In a quiet hour",
        "worker-iptables, Rules,      Failed, up to 2h",
        "worker-iptables, Hooks,      Failed, up to 2h",
        "worker-nftables, Service,    Failed, up to 2h",
        "worker-nftables, Everything, Passed, In a quiet hour",
        "worker-nftables, Rules,      Failed, up to 2h",
        "worker-nftables, Hooks,      Failed, up to 2h"
    })
    void theVerdictIsTheSameEveryTime(String node, FlushKind flush, Verdict verdict, String bound) {
        for (int run = 0; run < Integer.getInteger("cases", 1); run++) {
            ExperimentStatus<FlushResult> status =
                    Flush.start(node, flush, SPEC).awaitVerdict(verdict);

            assertThat(status.summary()).contains(bound);
            assertThat(status.nodes().getFirst().contradictsPrediction()).isFalse();
        }
    }

    @Test
    void withoutTheFieldAChangeStillProvesNothingAndADryRunSaysSo() {
        String spec = "nodes: {names: [%s]}, flush: Everything, recoverWithin: 4s".formatted(Lab.NFTABLES);

        assertThat(Flush.of(spec + ", dryRun: true, baseline: 4s")
                        .apply()
                        .awaitVerdict(Verdict.Planned)
                        .summary())
                .containsPattern("endpoints changed [3-5] times in 4s")
                .contains("unless the spec has acceptHealedBy");
        assertThat(Flush.of(spec).apply().awaitVerdict(Verdict.Inconclusive).summary())
                .contains("set acceptHealedBy");
    }
}
