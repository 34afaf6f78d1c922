package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.e2e.lab.Churn;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Watch;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(CleanNodes.class)
class ChurnTest {
    @Test
    void fiveMinutesOfChangeRaiseNoIncident() {
        List<Watch> nodes = Stream.of("control", Lab.IPTABLES, Lab.NFTABLES)
                .map(Watch::new)
                .map(Watch::awaitInSync)
                .toList();
        Instant start = Instant.now();
        int changes = Churn.run(Duration.ofMinutes(5));
        System.out.println(changes + " changes");
        assertThat(changes).isGreaterThan(100);
        assertThat(nodes)
                .allSatisfy(
                        watch -> assertThat(watch.awaitInSync().since(start)).isEmpty());
    }
}
