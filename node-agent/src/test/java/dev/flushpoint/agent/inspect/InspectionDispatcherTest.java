package dev.flushpoint.agent.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.agent.FakeClock;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class InspectionDispatcherTest {
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aFailedWriteIsRepeatedUnlessItWasStored(boolean stored) {
        AtomicReference<NodeInspectionStatus> server =
                new AtomicReference<>(NodeInspectionStatus.in(Phase.Pending, null));
        AtomicInteger writes = new AtomicInteger();
        boolean written = InspectionDispatcher.write(
                () -> {
                    NodeInspection copy = new NodeInspection();
                    copy.setStatus(server.get());
                    return copy;
                },
                inspection -> {
                    if (stored || writes.get() > 0) {
                        server.set(inspection.getStatus());
                    }
                    if (writes.getAndIncrement() == 0) {
                        throw new KubernetesClientException("no response");
                    }
                },
                Phase.Pending,
                NodeInspectionStatus.in(Phase.Running, null),
                new FakeClock());
        assertThat(written).isTrue();
        assertThat(server.get().phase()).isEqualTo(Phase.Running);
        assertThat(writes).hasValue(stored ? 1 : 2);
    }
}
