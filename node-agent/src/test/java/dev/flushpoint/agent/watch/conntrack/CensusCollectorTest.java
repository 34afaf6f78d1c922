package dev.flushpoint.agent.watch.conntrack;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.flushpoint.api.node.Census;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class CensusCollectorTest {
    @Test
    void theEntriesBeyondTheLargestSharesAreCountedTogether() {
        Multiset<String> clients = HashMultiset.create();
        IntStream.rangeClosed(1, 13).forEach(client -> clients.add("198.18.0." + client, client));

        assertThat(CensusCollector.top(clients))
                .hasSize(11)
                .startsWith(new Census.Share("198.18.0.13", 13))
                .endsWith(new Census.Share("others", 1 + 2 + 3));
    }
}
