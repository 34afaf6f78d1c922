package dev.flushpoint.dataplane.packet;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.channels.SocketChannel;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SourcePortsTest {
    private static Set<Integer> parities(boolean straightToBackend) {
        return IntStream.range(0, 200)
                .mapToObj(_ -> SourcePorts.random(straightToBackend).orElseThrow() % 2)
                .collect(Collectors.toSet());
    }

    @Test
    void aConnectionToABackendNeverHasThePortOfOneThroughAService() throws IOException {
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                SocketChannel application = SocketChannel.open(server.getLocalSocketAddress())) {
            int connected = application.socket().getLocalPort() % 2;
            assertThat(parities(false)).containsExactly(connected);
            assertThat(parities(true)).containsExactly(1 - connected);
        }
    }

    @Test
    void aDiagnosisUsesNoPortTwice() {
        assertThat(IntStream.range(0, 1_200).map(_ -> SourcePorts.random(false).orElseThrow()))
                .doesNotHaveDuplicates();
    }
}
