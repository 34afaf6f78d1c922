package dev.flushpoint.api;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ChartCrdsTest {
    @Test
    void theChartHoldsTheGeneratedCrds() throws IOException {
        try (Stream<Path> generated = Files.list(Path.of("target/crds"))) {
            assertThat(generated)
                    .isNotEmpty()
                    .allSatisfy(crd -> assertThat(Path.of("../helm/crds").resolve(crd.getFileName()))
                            .as("run 'make crds'")
                            .hasSameTextualContentAs(crd));
        }
    }
}
