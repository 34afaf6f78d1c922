package dev.flushpoint.api;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.run.NodeRun;
import org.junit.jupiter.api.Test;

class SerializationTest {
    @Test
    void aFieldOfALaterReleaseIsIgnored() {
        NodeRun run = Serialization.lenient().unmarshal("""
                {apiVersion: flushpoint.dev/v1alpha1, kind: NodeRun, spec: {node: a, holdLock: {}}, status: {phase: Running, later: 1}}
                """.transform("---\n"::concat), NodeRun.class);
        assertThat(run.getStatus().phase()).isEqualTo(Phase.Running);
        assertThat(run.getSpec().task()).isEmpty();
    }
}
