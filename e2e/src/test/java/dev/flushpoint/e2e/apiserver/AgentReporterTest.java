package dev.flushpoint.e2e.apiserver;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.agent.watch.DataplaneReporter;
import dev.flushpoint.agent.watch.NodeWatch;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.e2e.lab.Lab;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import okhttp3.Interceptor;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How the agent keeps its NodeDataplane. */
@Tag("api")
class AgentReporterTest {
    private final AgentParts agent = new AgentParts();
    private DataplaneReporter reporter;

    @BeforeEach
    void build(@TempDir Path stateDir) {
        agent.createNode();
        reporter = new DataplaneReporter(new NodeWatch.Parts(
                agent.config(stateDir),
                agent::findKubeProxy,
                agent.coordinator,
                agent.cluster,
                new SimpleMeterRegistry(),
                MonotonicClock.SYSTEM));
    }

    @AfterEach
    void cleanUp() {
        reporter.signOff();
        agent.remove();
        Lab.API.resources(NodeDataplane.class).withName(agent.node).delete();
    }

    private void awaitReason(Reason reason) {
        Lab.eventually(() -> {
            NodeDataplane stored =
                    Lab.API.resources(NodeDataplane.class).withName(agent.node).get();
            assertThat(stored).isNotNull();
            assertThat(stored.getStatus().condition(ConditionType.RulesInSync).map(Condition::reason))
                    .contains(reason.name());
        });
    }

    @Test
    void theStatusIsWrittenAndComesBackIfItIsDeleted() {
        reporter.start();
        awaitReason(Reason.NotApplicable);

        Lab.kubectl("delete", "nodedataplane", agent.node, "--wait=false").ok();
        awaitReason(Reason.NotApplicable);

        reporter.signOff();
        awaitReason(Reason.AgentAway);
    }

    @Test
    void aFailedWriteIsMadeAgainAndTheAgentIsNotReadyMeanwhile() {
        Interceptor intact = agent.network;
        AtomicInteger refused = new AtomicInteger();
        agent.network = chain -> {
            if (!AgentParts.writesStatus(chain.request())) {
                return intact.intercept(chain);
            }
            refused.incrementAndGet();
            return AgentParts.refuse(chain.request());
        };
        reporter.start();
        // The first few attempts could be the monitors' doing, each of which wakes the reporter as it starts.
        Lab.eventually(() -> assertThat(refused).hasValueGreaterThan(5));
        assertThat(agent.cache.following()).isTrue();
        assertThat(reporter.upToDate()).isFalse();

        agent.network = intact;
        awaitReason(Reason.NotApplicable);
        Lab.eventually(() -> assertThat(reporter.upToDate()).isTrue());
    }
}
