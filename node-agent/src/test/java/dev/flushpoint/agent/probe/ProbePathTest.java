package dev.flushpoint.agent.probe;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetAddress;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProbePathTest {
    @ParameterizedTest
    @CsvSource({
        "198.19.0.1, true",
        "2001:2::1, true",
        "127.0.0.1, false",
        "127.8.8.8, false",
        "::1, false",
        "::ffff:127.0.0.1, false",
        "169.254.169.254, false",
        "fe80::1, false",
        "0.0.0.0, false",
        "0.1.2.3, false",
        "::, false",
        "224.0.0.1, false"
    })
    void onlyOrdinaryAddressesMayBeProbed(String address, boolean allowed) {
        assertThat(ProbePath.allowed(InetAddress.ofLiteral(address))).isEqualTo(allowed);
    }
}
