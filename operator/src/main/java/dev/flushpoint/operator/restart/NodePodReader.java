package dev.flushpoint.operator.restart;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.RestartCheck;
import dev.flushpoint.api.run.RestartLimit;
import dev.flushpoint.operator.OperatorConfig;
import dev.flushpoint.operator.kube.MergePatches;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import jakarta.inject.Singleton;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** Reads a node's pods when they are needed. The operator does this, so that no agent needs the right to read them. */
@Singleton
public final class NodePodReader {
    /** The API server reads all of a namespace's Events to list some, so a wide dry run's nodes share the lists. */
    private static final Duration EVENTS_FOR_A_DRY_RUN = Duration.ofSeconds(10);

    private static final Duration EVENTS_FOR_A_FAULT = Duration.ofSeconds(1);

    private final KubernetesClient client;
    private final OperatorConfig config;
    private final Clock clock;
    private final LivenessEvents events;

    public NodePodReader(KubernetesClient client, OperatorConfig config, Clock clock) {
        this.client = client;
        this.config = config;
        this.clock = clock;
        events = new LivenessEvents(client, clock);
    }

    /**
     * With the failures that the latest {@link #answer} went by, so that an experiment never waits for a list of
     * Events.
     */
    public NodePods podsOf(NodeRun run) {
        // Version 0 is answered from the API server's cache, which has an index by node.
        List<Pod> pods = client.pods()
                .inAnyNamespace()
                .withField("spec.nodeName", run.getSpec().node())
                .list(new ListOptionsBuilder().withResourceVersion("0").build())
                .getItems();
        return new NodePods(pods, events.known(), config.namespace());
    }

    /** Answers the agent's latest {@link RestartCheck}, unless that is done. */
    public void answer(NodeRun run) {
        RestartCheck check = run.getStatus().restarts();
        int answered = RestartLimit.of(run).map(RestartLimit::request).orElse(0);
        if (check != null
                && check.request() != answered
                && run.requestedEnding().isEmpty()) {
            Duration maxAge = run.getSpec().onlyPlans() ? EVENTS_FOR_A_DRY_RUN : EVENTS_FOR_A_FAULT;
            NodePods pods = podsOf(run);
            Stream<Pod> exposed = pods.probed()
                    .filter(container ->
                            container.killers(check.exposure()).findAny().isPresent())
                    .map(ProbedContainer::pod);
            events.refresh(exposed, maxAge);
            RestartLimit limit = pods.limit(check.request(), check.exposure(), clock.instant());
            MergePatches.annotate(client, run, Names.RESTART_LIMIT, limit.toJson());
        }
    }
}
