package dev.flushpoint.dataplane.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.dataplane.Captured;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.conntrack.ConntrackFiller;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.Tools;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.KernelRoute;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.StaleFlows;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("kernel")
@ExtendWith(TestNamespace.class)
class ConntrackTableTest {
    private static final Tools TOOLS = TestNamespace.tools();

    @BeforeEach
    void emptyTheTable() {
        TOOLS.run("conntrack", "-F");
    }

    /** Adds a UDP flow to port 53. The client's port identifies the flow. */
    private static void insert(int clientPort, String destination, String replier, String options) {
        TOOLS.run(("conntrack -I -p udp -t 120 -s 198.18.211.2 -q 198.18.211.2 --sport %1$d --reply-port-dst %1$d"
                        + " -d %2$s -r %3$s --dport 53 --reply-port-src 53 %4$s")
                .formatted(clientPort, destination, replier, options)
                .split(" "));
    }

    private static List<Integer> clientPorts() {
        return TOOLS.run("conntrack", "-L")
                .lines()
                .map(line -> Integer.valueOf(line.replaceFirst(".*? sport=(\\d+) .*", "$1")))
                .toList();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aReleaseDeletesTheFillAndNoOtherEntry(boolean pinned) {
        insert(1, "198.19.0.20", "198.19.0.20", "");
        insert(2, "198.19.0.20", "198.19.0.20", "--mark " + (ConntrackFiller.MARK | 0x4000));
        try (ConntrackFiller filler = new ConntrackFiller(pinned);
                Conntrack conntrack = new Conntrack()) {
            filler.add(2_000, Duration.ofMinutes(2));
            filler.add(1_000, Duration.ofMinutes(2));

            assertThat(clientPorts()).hasSize(3_002);
            assertThat(conntrack.countMarked(ConntrackFiller.MARK)).isEqualTo(3_000);
            assertThat(Conntrack.usage().entries()).isGreaterThanOrEqualTo(3_002);
            assertThat(TOOLS.run("conntrack", "-L").lines().filter(line -> line.contains("[ASSURED]")))
                    .hasSize(pinned ? 3_000 : 0);

            conntrack.deleteMarked(ConntrackFiller.MARK);

            assertThat(clientPorts()).containsExactlyInAnyOrder(1, 2);
        }
    }

    @Test
    void onlyAnUnansweredUntranslatedFlowToAServiceIsDeletedAsStale() {
        insert(1, "198.19.0.20", "198.19.0.20", "");
        insert(2, "198.19.0.20", "198.18.210.50", "");
        insert(3, "198.19.0.20", "198.19.0.20", "--status SEEN_REPLY");
        insert(4, "198.19.0.99", "198.19.0.99", "");
        // Java cannot list the interfaces of a namespace that has no address at all.
        TOOLS.run("ip", "link", "set", "lo", "up");
        Frontend dns = Frontend.parse(IpFamily.IPv4, "udp", "198.19.0.20", "53");

        StaleFlows.delete(new KernelRoutes(
                IpFamily.IPv4,
                Captured.SETTINGS,
                Map.of(dns, new KernelRoute(Set.of(Frontend.backend("198.18.210.50:53")), Map.of(), null)),
                List.of(),
                List.of()));

        assertThat(clientPorts()).containsExactlyInAnyOrder(2, 3, 4);
    }
}
