package dev.flushpoint.dataplane.rules;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.dataplane.Captured;
import dev.flushpoint.dataplane.conntrack.ConntrackEntry;
import dev.flushpoint.dataplane.conntrack.Tuple;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StaleFlowsTest {
    @ParameterizedTest
    @CsvSource({
        "198.19.0.20:80, 198.19.0.20:80, false, true",
        "198.19.0.20:80, 198.18.210.5:8080, false, false",
        "198.19.0.20:80, 198.19.0.20:80, true, false",
        "198.19.0.20:81, 198.19.0.20:81, false, false",
        "198.18.0.11:30080, 198.18.0.11:30080, false, true",
        "198.18.0.12:30080, 198.18.0.12:30080, false, false"
    })
    void onlyUnansweredUntranslatedFlowsToAServiceGo(String asked, String replier, boolean answered, boolean stale) {
        InetSocketAddress client = Frontend.backend("198.18.211.2:40000");
        ConntrackEntry flow = new ConntrackEntry(
                new Tuple(Tuple.TCP, client, Frontend.backend(asked)),
                new Tuple(Tuple.TCP, Frontend.backend(replier), client),
                0,
                answered,
                0,
                30);
        StaleFlows rule = new StaleFlows(
                Set.of(Captured.tcp("198.19.0.20", 80), Captured.tcp(null, 30080)),
                InetAddress.ofLiteral("198.18.0.11")::equals);

        assertThat(rule.test(flow)).isEqualTo(stale);
    }
}
