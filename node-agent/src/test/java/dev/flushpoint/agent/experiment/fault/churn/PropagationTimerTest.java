package dev.flushpoint.agent.experiment.fault.churn;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.agent.FakeClock;
import dev.flushpoint.api.churn.ChurnServices;
import dev.flushpoint.api.churn.Propagation;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PropagationTimerTest {
    private static final int FIRST = ChurnServices.FIRST_PORT;

    private final FakeClock clock = new FakeClock();
    private final Map<String, Integer> kernel = new HashMap<>(Map.of("a", FIRST, "b", FIRST));
    private final PropagationTimer timer = new PropagationTimer(kernel::get, clock);

    private void after(long millis) {
        clock.sleep(Duration.ofMillis(millis));
        timer.poll();
    }

    @Test
    void aChangeThatALaterOneReplacedIsTimedUntilTheLaterOneIsApplied() {
        timer.seen("a", FIRST + 1);
        after(300);
        timer.seen("a", FIRST + 2);
        kernel.put("a", FIRST + 2);
        after(100);

        assertThat(timer.propagation()).contains(new Propagation(2, 100, 100, 400, 400, 400));
        assertThat(timer.oldestWaiting()).isEmpty();
    }

    @Test
    void neitherACreationNorARepeatedEventIsAChange() {
        timer.seen("a", FIRST);
        timer.seen("b", FIRST + 1);
        timer.seen("b", FIRST + 1);
        after(700);

        assertThat(timer.changes()).isOne();
        assertThat(timer.propagation()).isEmpty();
        assertThat(timer.oldestWaiting()).contains(Duration.ofMillis(700));
    }
}
