package dev.flushpoint.api;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class NamesTest {
    @Test
    void longNamesBecomeDistinctValidLabelValues() {
        String start = "ip-10-0-0-1.some-region.compute.internal.".repeat(3);

        assertThat(List.of(Names.labelValue(start + "a"), Names.labelValue(start + "b")))
                .doesNotHaveDuplicates()
                .allMatch(value -> value.matches("[a-z0-9][-a-z0-9]{0,61}[a-z0-9]"));
        assertThat(Names.labelValue("worker.example")).isEqualTo("worker.example");
    }
}
