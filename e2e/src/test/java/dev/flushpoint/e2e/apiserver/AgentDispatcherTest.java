package dev.flushpoint.e2e.apiserver;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.agent.experiment.dispatch.Preflight;
import dev.flushpoint.agent.experiment.dispatch.RunDispatcher;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Serialization;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.apiclient.DirectApiClient;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.e2e.lab.Lab;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import okhttp3.Response;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How the agent takes NodeRuns. Each start of a run shows as one search for kube-proxy, which refuses the run. */
@Tag("api")
class AgentDispatcherTest {
    private final AgentParts agent = new AgentParts();
    private RunDispatcher dispatcher;

    @BeforeEach
    void build(@TempDir Path stateDir) {
        agent.createNode();
        dispatcher = new RunDispatcher(
                new DirectApiClient(
                        Lab.API.getConfiguration(), stateDir.resolve("api-servers"), Serialization.lenient()),
                new Preflight(
                        agent.config(stateDir),
                        agent.client,
                        agent::findKubeProxy,
                        agent.cluster,
                        agent.coordinator,
                        MonotonicClock.SYSTEM));
    }

    @AfterEach
    void cleanUp() {
        dispatcher.shutDown();
        Lab.API.resources(NodeRun.class).withLabel(Names.NODE, agent.node).delete();
        agent.remove();
    }

    private void start() {
        dispatcher.start(new SimpleMeterRegistry(), () -> {});
        Lab.eventually(() -> assertThat(dispatcher.watching()).isTrue());
    }

    private void create(String name) {
        Lab.apply("""
                apiVersion: flushpoint.dev/v1alpha1
                kind: NodeRun
                metadata: {name: %1$s, labels: {%3$s: %2$s, %4$s: "true"}}
                spec: {node: %2$s, dryRun: true, service: {namespace: flushpoint, name: flushpoint-echo}, flush: {flush: Rules}}
                """.formatted(name, agent.node, Names.NODE, Names.OPEN)).ok();
    }

    private static void awaitEnding(String name, Reason reason) {
        Lab.eventually(() -> assertThat(statusOf(name).settled()).isTrue());
        assertThat(statusOf(name).ending().reason()).isEqualTo(reason.name());
    }

    private static NodeRunStatus statusOf(String name) {
        return Lab.API.resources(NodeRun.class).withName(name).require().getStatus();
    }

    @Test
    void eachRunIsStartedOnce() {
        create("before-the-agent");
        start();
        awaitEnding("before-the-agent", Reason.NoKubeProxy);
        Lab.kubectl("annotate", "noderun/before-the-agent", "changed=again").ok();
        create("while-it-is-idle");

        awaitEnding("while-it-is-idle", Reason.NoKubeProxy);
        assertThat(agent.searchesForKubeProxy).hasValue(2);
    }

    @Test
    void aRunThatAnEarlierAgentClaimedIsNotStartedAgain() {
        create("claimed-earlier");
        Lab.kubectl(
                        "patch",
                        "noderun/claimed-earlier",
                        "--subresource=status",
                        "--type=merge",
                        "-p",
                        "{\"status\":{\"phase\":\"Running\"}}")
                .ok();
        start();

        awaitEnding("claimed-earlier", Reason.AgentRestarted);
        assertThat(agent.searchesForKubeProxy).hasValue(0);
    }

    @Test
    void aClaimWhoseResponseIsLostStillStartsTheRunOnce() {
        AtomicBoolean lost = new AtomicBoolean();
        agent.network = chain -> {
            Response response = chain.proceed(chain.request());
            if (AgentParts.writesStatus(chain.request()) && response.isSuccessful() && !lost.getAndSet(true)) {
                response.close();
                throw new IOException("the connection was reset");
            }
            return response;
        };
        start();
        create("response-lost");

        awaitEnding("response-lost", Reason.NoKubeProxy);
        assertThat(lost).isTrue();
        assertThat(agent.searchesForKubeProxy).hasValue(1);
    }

    @Test
    void aResultThatCouldNotBeWrittenIsWrittenLater() {
        AtomicInteger writes = new AtomicInteger();
        // The first write is the claim.
        agent.network = chain ->
                AgentParts.writesStatus(chain.request()) && Set.of(2, 3, 4).contains(writes.incrementAndGet())
                        ? AgentParts.refuse(chain.request())
                        : chain.proceed(chain.request());
        start();
        create("write-fails");

        awaitEnding("write-fails", Reason.NoKubeProxy);
        assertThat(writes).hasValueGreaterThan(4);
    }
}
