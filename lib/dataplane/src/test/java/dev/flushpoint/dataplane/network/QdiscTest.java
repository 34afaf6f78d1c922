package dev.flushpoint.dataplane.network;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import java.util.List;
import org.junit.jupiter.api.Test;

class QdiscTest {
    private static Qdisc queue(int parent, long drops) {
        return new Qdisc(2, parent, 0, "pfifo_fast", drops, 0, 100);
    }

    @Test
    void eachQueueOfANetworkCardIsComparedWithItself() {
        List<Qdisc> before = List.of(queue(1, 0), queue(2, 1));
        assertThat(Qdisc.withholding(before, before)).isEmpty();
        assertThat(Qdisc.withholding(before, List.of(queue(1, 0), queue(2, 4))))
                .extracting(Qdisc::parent, Qdisc::withheld)
                .containsExactly(tuple(2, 3L));
    }
}
