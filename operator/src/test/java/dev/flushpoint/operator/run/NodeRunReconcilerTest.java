package dev.flushpoint.operator.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.flush.RuleFlushExperiment;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.operator.FakeClient;
import dev.flushpoint.operator.OperatorConfig;
import dev.flushpoint.operator.Runs;
import dev.flushpoint.operator.kube.Owners;
import dev.flushpoint.operator.restart.NodePodReader;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NodeRunReconcilerTest {
    private final NodeRun run =
            Runs.with(Runs.pending("a"), status -> status.untouched(Termination.aborted(Reason.Deleted), Runs.NOW));
    private final FakeClient api = new FakeClient((request, _) -> {
        if (request.equals("resource.update")) {
            throw new KubernetesClientException("conflict", 409, null);
        }
        return null;
    });
    private final List<NodeRun> synced = new ArrayList<>();

    @TempDir
    Path directory;

    private <T> T stub(Class<T> type, Function<String, Object> answers) {
        return type.cast(Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {type}, (_, method, _) -> answers.apply(method.getName())));
    }

    private void assertCleansUp() throws IOException {
        reconcile(api);
        assertThat(api.requests).anyMatch(request -> request.startsWith("pods.") && request.endsWith(".delete"));
        assertThat(synced).hasSize(1);
    }

    @SuppressWarnings("unchecked")
    private void reconcile(FakeClient api) throws IOException {
        run.getMetadata().setUid("uid");
        run.addFinalizer(Names.FINALIZER);
        Path pod = Files.writeString(directory.resolve("pod.yaml"), "spec: {}");
        ProbePods pods = new ProbePods(
                api.client(), stub(OperatorConfig.class, Map.of("namespace", "ns", "probePod", pod)::get));
        RunDependents dependents = stub(RunDependents.class, _ -> synced.add(run));
        new NodeRunReconciler(
                        api.client(),
                        stub(OperatorConfig.class, _ -> false),
                        pods,
                        new NodePodReader(api.client(), null, Clock.systemUTC()),
                        List.of(dependents),
                        null,
                        Clock.systemUTC(),
                        new SimpleMeterRegistry())
                .reconcile(run, stub(Context.class, _ -> false));
    }

    @Test
    void aConflictWhileFreeingTheSlotLeaksNothing() throws IOException {
        run.getMetadata().getLabels().putAll(Map.of(Names.OPEN, "true", Names.NODE, "a"));
        assertCleansUp();
        assertThat(api.requests).contains("resource.update");
    }

    @Test
    void aSettledRunLeavesItsFinalizerToItsExperimentWithoutReadingIt() throws IOException {
        run.getMetadata()
                .getLabels()
                .putAll(Map.of(Names.OPEN, "true", Names.NODE, "a", Names.KIND, "RuleFlushExperiment"));
        run.getMetadata().setOwnerReferences(List.of(Owners.of(new RuleFlushExperiment())));
        List<NodeRun> written = new ArrayList<>();
        FakeClient accepting = new FakeClient((request, subject) -> {
            if (!request.equals("resource.update")) {
                return null;
            }
            written.add((NodeRun) subject);
            return subject;
        });

        reconcile(accepting);

        assertThat(accepting.requests).noneMatch(request -> request.startsWith("genericKubernetesResources"));
        assertThat(written).singleElement().satisfies(stored -> {
            assertThat(stored.getMetadata().getLabels()).doesNotContainKey(Names.OPEN);
            assertThat(stored.hasFinalizer(Names.FINALIZER)).isTrue();
        });
    }

    @Test
    void aRestartAfterFreeingTheSlotLeaksNothing() throws IOException {
        assertCleansUp();
    }
}
