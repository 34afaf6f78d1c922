package dev.flushpoint.agent.probe;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConnectProbeTest {
    @ParameterizedTest
    @CsvSource({
        "HTTP/1.1 200, SUCCESS",
        "HTTP/1.0 302, SUCCESS",
        "HTTP/1.1 503, HTTP_ERROR",
        "SSH-2.0-Open, WRONG_RESPONDER"
    })
    void judgesAStatusLine(String line, Outcome outcome) {
        assertThat(ConnectProbe.judge(line)).isEqualTo(outcome);
    }
}
