package dev.flushpoint.agent.proxy;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class ClusterApiTest {
    @Test
    void withNoClientARequestFailsAsIfTheServerWereDown() {
        assertThatThrownBy(ClusterApi.OUT_OF_REACH::releaseLease)
                .isInstanceOf(ApiUnreachable.class)
                .hasMessage("could not ask the API server: this process has no client");
    }
}
