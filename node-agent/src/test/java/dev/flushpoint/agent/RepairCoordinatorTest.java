package dev.flushpoint.agent;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class RepairCoordinatorTest {
    private final RepairCoordinator coordinator = new RepairCoordinator(true, new FakeClock());

    @Test
    void aWaitForARepairIsBoundedAndCanBeStopped() {
        try (RepairCoordinator.Hold _ = coordinator.beginRepair()) {
            AtomicInteger asked = new AtomicInteger();
            assertThatThrownBy(() -> coordinator.awaitRepairs(Duration.ofMinutes(1), () -> {}))
                    .isInstanceOf(Refusal.class);
            assertThatThrownBy(() -> coordinator.awaitRepairs(Duration.ofMinutes(1), () -> {
                        if (asked.incrementAndGet() == 3) {
                            throw new IllegalStateException("aborted");
                        }
                    }))
                    .hasMessage("aborted");
        }
        coordinator.awaitRepairs(Duration.ZERO, () -> {});
    }
}
