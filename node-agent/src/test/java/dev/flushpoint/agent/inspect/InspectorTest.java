package dev.flushpoint.agent.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.dataplane.rules.Frontend;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InspectorTest {
    @ParameterizedTest
    @CsvSource({"198.18.210.5:80, true", "198.18.0.1:6443, false", "169.254.169.254:80, false", "127.0.0.1:80, false"})
    void connectsOnlyWhereEveryBackendIsAPodOfTheNamespace(String other, boolean allowed) {
        assertThat(Inspector.onlyOwnPods(
                        Set.of(Frontend.backend("198.18.210.4:80"), Frontend.backend(other)),
                        List.of("198.18.210.4", "198.18.210.5", "127.0.0.1")))
                .isEqualTo(allowed);
    }
}
