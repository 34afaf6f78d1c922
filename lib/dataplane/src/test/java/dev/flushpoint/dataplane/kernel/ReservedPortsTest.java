package dev.flushpoint.dataplane.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.dataplane.packet.SourcePorts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@Tag("kernel")
@ExtendWith(TestNamespace.class)
class ReservedPortsTest {
    private static final Path RANGE = Path.of("/proc/sys/net/ipv4/ip_local_port_range");
    private static final Path RESERVED = Path.of("/proc/sys/net/ipv4/ip_local_reserved_ports");

    @Test
    void aProbeNeverTakesAPortThatIsReservedForAServer() throws IOException {
        String range = Files.readAllLines(RANGE).getFirst();
        try {
            Files.writeString(RANGE, "40000 40009");
            Files.writeString(RESERVED, "40000,40003-40006");

            assertThat(IntStream.range(0, 500).flatMap(_ -> SourcePorts.random(false).stream()))
                    .containsOnly(40008);
        } finally {
            Files.writeString(RESERVED, "\n");
            Files.writeString(RANGE, range);
        }
    }
}
