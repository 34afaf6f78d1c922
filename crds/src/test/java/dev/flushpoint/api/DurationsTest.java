package dev.flushpoint.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DurationsTest {
    @ParameterizedTest
    @CsvSource({"500ms, 500", "1m30s, 90000", "1.5s, 1500", "1h0m0s, 3600000", "0s, 0", "2500000µs, 2500"})
    void readsWhatKubernetesWrites(String text, long millis) {
        assertThat(Durations.parse(text)).hasMillis(millis);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "5", "s", "-1s", "1d", "1s ", "1s5", "PT1S", "99999999999h"})
    void namesWhatItCannotRead(String text) {
        assertThatThrownBy(() -> Durations.parse(text)).hasMessageContaining("'" + text + "'");
    }

    @Test
    void readsBackWhatItWrites() {
        new Random(1)
                .longs(500, 0, 100_000_000)
                .mapToObj(Duration::ofMillis)
                .forEach(duration ->
                        assertThat(Durations.parse(Durations.format(duration))).isEqualTo(duration));
    }

    @ParameterizedTest
    @CsvSource({"41, 41ms", "6168, 6.2s", "60041, 1m", "59960, 1m", "7200000, 2h"})
    void roundsForASentence(long millis, String text) {
        assertThat(Durations.about(millis)).isEqualTo(text);
    }
}
