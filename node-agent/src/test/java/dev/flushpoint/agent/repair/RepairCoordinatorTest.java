package dev.flushpoint.agent.repair;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flushpoint.agent.Refusal;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class RepairCoordinatorTest {
    private final RepairCoordinator interlock = new RepairCoordinator(true);
    private final long start = System.nanoTime();

    @Test
    void aTestedRepairThatWroteNothingTakesNoCredit() {
        try (RepairCoordinator.Hold _ = interlock.hold(flush(true))) {
            assertThat(interlock.repair(false, () -> false, () -> {})).isTrue();
            assertThat(interlock.repairedSince(start)).isFalse();
            interlock.repair(false, () -> true, () -> {});
            assertThat(interlock.repairedSince(start)).isTrue();
        }
    }

    @Test
    void aForcedSyncIsNotCalledSelfHealing() {
        interlock.repair(false, () -> false, () -> {});
        assertThat(interlock.repairedSince(start)).isTrue();
    }

    @Test
    void itStandsAsideUnlessItIsTested() {
        try (RepairCoordinator.Hold _ = interlock.hold(flush(false))) {
            assertThat(interlock.repair(false, () -> true, () -> {})).isFalse();
            assertThat(interlock.repairedSince(start)).isFalse();
        }
        try (RepairCoordinator.Hold _ = interlock.hold(flush(true))) {
            assertThat(interlock.repair(false, () -> true, () -> {})).isTrue();
        }
    }

    @Test
    void aWaitForAResyncIsBoundedAndCanBeStopped() {
        Semaphore resync = new Semaphore(0);
        interlock.repair(false, () -> true, resync::acquireUninterruptibly);
        AtomicInteger asked = new AtomicInteger();
        assertThatThrownBy(() -> interlock.awaitResync(Duration.ZERO, () -> {})).isInstanceOf(Refusal.class);
        assertThatThrownBy(() -> interlock.awaitResync(Duration.ofMinutes(1), () -> {
                    if (asked.incrementAndGet() == 3) {
                        throw new IllegalStateException("aborted");
                    }
                }))
                .hasMessage("aborted");
        resync.release();
        interlock.awaitResync(Duration.ofMinutes(1), () -> {});
    }

    @Test
    void itActsOnARealLossDuringAnExperiment() {
        try (RepairCoordinator.Hold _ = interlock.hold(flush(false))) {
            assertThat(interlock.repair(true, () -> true, () -> {})).isTrue();
        }
    }

    private static RepairCoordinator.Experiment flush(boolean testsRepair) {
        return new RepairCoordinator.Experiment("flush", (_, _) -> true, testsRepair, _ -> {});
    }
}
