package dev.flushpoint.operator.diagnosis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.operator.diagnosis.DiagnosisQueue.Turn;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class DiagnosisQueueTest {
    private final DiagnosisQueue queue = new DiagnosisQueue();

    private List<Turn> flood() {
        return IntStream.range(0, 300)
                .mapToObj(number -> queue.enter("busy", "d" + number, false))
                .toList();
    }

    @Test
    void aFloodInOneNamespaceIsRefusedAndLeavesAnotherItsTurn() {
        assertThat(flood().stream().distinct()).containsExactly(Turn.RUN, Turn.WAIT, Turn.REFUSED);
        assertThat(queue.enter("quiet", "d0", false)).isEqualTo(Turn.RUN);
    }

    @Test
    void aPlaceThatIsFreedGoesToTheOldestThatWaits() {
        int next = flood().indexOf(Turn.WAIT);
        queue.leave("busy", "d0");
        assertThat(queue.enter("busy", "d" + (next + 1), false)).isEqualTo(Turn.WAIT);
        assertThat(queue.enter("busy", "d" + next, false)).isEqualTo(Turn.RUN);
        assertThat(queue.enter("busy", "new", false)).isEqualTo(Turn.WAIT);
    }

    @Test
    void oneThatAnEarlierLeaderBeganGoesOn() {
        flood();
        assertThat(queue.enter("busy", "begun", true)).isEqualTo(Turn.RUN);
    }
}
