package dev.flushpoint.operator.run;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.fail;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.flush.RuleFlushExperiment;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.operator.Configs;
import dev.flushpoint.operator.FakeApiServer;
import dev.flushpoint.operator.OperatorConfig;
import dev.flushpoint.operator.Runs;
import dev.flushpoint.operator.kube.Owners;
import dev.flushpoint.operator.kube.ReconcileRunner;
import dev.flushpoint.operator.restart.NodePodReader;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NodeRunReconcilerTest {
    private final NodeRun run =
            Runs.with(Runs.pending("a"), status -> status.untouched(Termination.aborted(Reason.Deleted), Runs.NOW));

    @AutoClose
    private final FakeApiServer api = new FakeApiServer();

    private final List<NodeRun> synced = new ArrayList<>();

    @TempDir
    Path directory;

    private record RecordingDependents(List<NodeRun> synced, Reason deniedReason, String description)
            implements RunDependents {
        @Override
        public void sync(NodeRun run) {
            synced.add(run);
        }
    }

    private void assertCleansUp() throws IOException {
        reconcile();
        assertThat(api.requests).anyMatch(request -> request.startsWith("DELETE /api/v1/namespaces/flushpoint/pods/"));
        assertThat(synced).hasSize(1);
    }

    private void reconcile() throws IOException {
        run.getMetadata().setUid("uid");
        run.getMetadata().setResourceVersion("1");
        run.addFinalizer(Names.FINALIZER);
        Path pod = Files.writeString(directory.resolve("pod.yaml"), "spec: {}");
        OperatorConfig config = Configs.with(Map.of("probe-pod", pod.toString()));
        NodeRunReconciler reconciler = new NodeRunReconciler(
                api.client,
                config,
                new ProbePods(api.client, config),
                new NodePodReader(api.client, null, Clock.systemUTC()),
                List.of(new RecordingDependents(synced, Reason.ProbePodNotReady, "nothing")),
                null,
                Clock.systemUTC(),
                new SimpleMeterRegistry());
        ReconcileRunner.run(api.client, run, reconciler::reconcile, (_, error) -> fail(error.message()));
    }

    @Test
    void aConflictWhileFreeingTheSlotLeaksNothing() throws IOException {
        run.getMetadata().getLabels().putAll(Map.of(Names.OPEN, "true", Names.NODE, "a"));
        api.writesConflict = true;
        assertCleansUp();
        assertThat(api.requests).anyMatch(request -> request.startsWith("PUT "));
    }

    @Test
    void aSettledRunLeavesItsFinalizerToItsExperimentWithoutReadingIt() throws IOException {
        run.getMetadata()
                .getLabels()
                .putAll(Map.of(Names.OPEN, "true", Names.NODE, "a", Names.KIND, "RuleFlushExperiment"));
        run.getMetadata().setOwnerReferences(List.of(Owners.of(new RuleFlushExperiment())));
        reconcile();
        assertThat(api.requests)
                .filteredOn(request -> request.contains(Names.GROUP))
                .singleElement()
                .asString()
                .startsWith("PUT ")
                .contains("/noderuns/");
        assertThat(api.client.resource(run).get()).satisfies(stored -> {
            assertThat(stored.getMetadata().getLabels()).doesNotContainKey(Names.OPEN);
            assertThat(stored.hasFinalizer(Names.FINALIZER)).isTrue();
        });
    }

    @Test
    void aRestartAfterFreeingTheSlotLeaksNothing() throws IOException {
        assertCleansUp();
    }
}
