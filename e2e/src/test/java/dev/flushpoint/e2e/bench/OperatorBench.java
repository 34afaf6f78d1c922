package dev.flushpoint.e2e.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.NodeChoice;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushKind;
import dev.flushpoint.api.flush.RuleFlushExperiment;
import dev.flushpoint.api.flush.RuleFlushSpec;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Watch;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Simulated agents answer dry runs with the status of a real flush, so that the results have their full size and no pod
 * is started.
 */
class OperatorBench {
    private static final int COUNT = 1_000;
    private static final Duration IDLE = Duration.ofSeconds(65);

    @Test
    void aThousandNodesAndAThousandExperiments() {
        Flush real = Flush.start(Lab.IPTABLES, FlushKind.Rules, Flush.SHORT);
        real.awaitVerdict(Verdict.Failed);
        NodeRunStatus result = real.runs().getFirst().getStatus();
        DataplaneStatus seen = new Watch(Lab.IPTABLES).awaitInSync().status();
        long empty = Figures.residentMebibytes("control", Lab.OPERATOR);
        Pod agent = Lab.agent(Lab.IPTABLES);
        Figures.times(COUNT, i -> addNode("sim-" + i, agent, seen));
        try (ScheduledExecutorService agents = Executors.newSingleThreadScheduledExecutor();
                SharedIndexInformer<NodeRun> runs =
                        Lab.API.resources(NodeRun.class).withLabel(Names.OPEN).inform()) {
            agents.scheduleWithFixedDelay(
                    () -> runs.getStore().list().stream()
                            .filter(run -> run.getStatus().phase() == Phase.Pending)
                            .forEach(run -> answer(run, result)),
                    0,
                    20,
                    TimeUnit.MILLISECONDS);
            long millis = Figures.millis(() -> Figures.times(COUNT - 1, i -> run(List.of("sim-" + i))));
            RuleFlushExperiment widest = run(IntStream.range(0, NodeChoice.MOST)
                    .mapToObj(i -> "sim-" + i)
                    .toList());
            assertThat(widest.getStatus().summary()).startsWith("500 nodes: 500 Failed");
            Figures.print(
                    "The status of a 500-node experiment: %d KiB (target: 100). %d experiments took %d s.",
                    Lab.API
                                    .getKubernetesSerialization()
                                    .asJson(widest.getStatus())
                                    .length()
                            / 1024,
                    COUNT - 1,
                    millis / 1_000);
            // It keeps its finalizer until it has let go of its runs.
            Lab.API.resource(widest).waitUntilCondition(now -> !now.hasFinalizer(Names.FINALIZER), 5, TimeUnit.MINUTES);
            Lab.eventually(() -> assertThat(runs.getStore().list()).isEmpty());
        }
        double before = writes();
        Lab.sleep(IDLE);
        Figures.print(
                "The operator with %d nodes and %d finished experiments: %d MiB (target: 300; with neither: %d); %.0f writes to pods and Flushpoint's kinds in %d idle seconds (target: 0)",
                COUNT,
                COUNT,
                Figures.residentMebibytes("control", Lab.OPERATOR),
                empty,
                writes() - before,
                IDLE.toSeconds());
    }

    private static void addNode(String name, Pod agent, DataplaneStatus seen) {
        Lab.API
                .resource(new NodeBuilder()
                        .withNewMetadata()
                        .withName(name)
                        .addToLabels(Names.ALLOW_FAULTS, "true")
                        .endMetadata()
                        .build())
                .create();
        addAgent(name, agent);
        NodeDataplane dataplane = new NodeDataplane();
        dataplane.getMetadata().setName(name);
        dataplane = Lab.API.resource(dataplane).create();
        dataplane.setStatus(
                new DataplaneStatus(name, seen.proxy(), seen.conntrack(), seen.conditions(), seen.incidents()));
        Lab.API.resource(dataplane).updateStatus();
    }

    /** A Ready copy of a real agent's pod, which the operator caches and the DaemonSet does not select. */
    private static void addAgent(String node, Pod real) {
        Pod pod = Lab.API
                .resource(new PodBuilder()
                        .withNewMetadata()
                        .withNamespace(Lab.NAMESPACE)
                        .withName(node)
                        .addToLabels("app.kubernetes.io/component", "agent")
                        .endMetadata()
                        .withNewSpecLike(real.getSpec())
                        .withNodeName(node)
                        .endSpec()
                        .build())
                .create();
        pod.setStatus(real.getStatus());
        Lab.API.resource(pod).updateStatus();
    }

    private static void answer(NodeRun cached, NodeRunStatus result) {
        try {
            cached.setStatus(result);
            Lab.API.resource(cached).updateStatus();
        } catch (KubernetesClientException changed) {
            // The informer brings the newer one.
        }
    }

    private static RuleFlushExperiment run(List<String> nodes) {
        RuleFlushExperiment experiment = new RuleFlushExperiment();
        experiment.getMetadata().setGenerateName("bench-");
        experiment.setSpec(Lab.API
                .getKubernetesSerialization()
                .convertValue(
                        Map.of("nodes", Map.of("names", nodes), "flush", "Rules", "dryRun", true),
                        RuleFlushSpec.class));
        return Lab.API
                .resource(Lab.API.resource(experiment).create())
                .waitUntilCondition(now -> now.getStatus().verdict() != null, 10, TimeUnit.MINUTES);
    }

    /**
     * To Flushpoint's kinds, and to pods, as the API server counts them. Other controllers write Events about the
     * simulated nodes.
     */
    private static double writes() {
        return Figures.metric(
                Lab.kubectl("get", "--raw", "/metrics").ok(),
                "apiserver_request_total\\{.*(group=\"flushpoint.dev\"|resource=\"pods\").*verb=\"(POST|PUT|PATCH|APPLY|DELETE)\".*");
    }
}
