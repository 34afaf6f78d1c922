package dev.flushpoint.agent.watch.repair;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class RepairPaceTest {
    private static final long SECOND = 1_000_000_000L;

    @Test
    void restsGrowWhileTheRulesVanishAtOnceAndEndWhenARepairHolds() {
        RepairPace pace = new RepairPace();
        List<Long> repairs = new ArrayList<>();
        long lostAt = 0;
        for (long now = 0; now < 200 * SECOND; now += SECOND) {
            if (pace.delay(lostAt, now).isZero()) {
                pace.repaired(lostAt, now);
                repairs.add(now / SECOND);
                lostAt = now;
            }
        }
        assertThat(repairs).containsExactly(0L, 1L, 2L, 4L, 8L, 16L, 32L, 64L, 124L, 184L);
        assertThat(pace.delay(200 * SECOND, 200 * SECOND)).isZero();
    }
}
