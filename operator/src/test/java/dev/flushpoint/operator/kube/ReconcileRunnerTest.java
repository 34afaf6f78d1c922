package dev.flushpoint.operator.kube;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.FakeApiServer;
import dev.flushpoint.operator.Runs;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ReconcileRunnerTest {
    @AutoClose
    private final FakeApiServer api = new FakeApiServer();

    private final NodeRun run = Runs.pending("a");
    private final List<ConditionUpdate> reported = new ArrayList<>();

    private UpdateControl<NodeRun> failWith(int code) {
        run.getMetadata().setUid("uid");
        run.getMetadata().setResourceVersion("1");
        api.client.resource(run).update();
        return ReconcileRunner.run(
                api.client,
                run,
                _ -> {
                    throw new KubernetesClientException("the server said " + code, code, null);
                },
                (_, error) -> reported.add(error));
    }

    @Test
    void aNotFoundReachesTheStatus() {
        assertThat(failWith(404).getScheduleDelay()).contains(3_000L);
        assertThat(reported).singleElement().satisfies(error -> {
            assertThat(error.type()).isEqualTo(ConditionType.Reconciled);
            assertThat(error.message()).contains("the server said 404");
        });
    }

    @Test
    void aConflictIsRetriedSoonAndNotReported() {
        assertThat(failWith(409).getScheduleDelay()).contains(200L);
        assertThat(reported).isEmpty();
    }
}
