package dev.flushpoint.diagnosis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.diagnosis.check.FindingType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class CatalogueTest {
    @Test
    void theDocsListEveryCode() throws IOException {
        Path page = Path.of("../../docs/findings.md");
        String text =
                "# Findings\n\n`make docs` writes this page from the checks. A code can come as a Warning instead of an Error, when its cause may pass by itself.\n\n| Check | Code | Severity | Meaning |\n|---|---|---|---|\n"
                        + CheckRunner.CHECKS.stream()
                                .flatMap(listed -> listed.check().codes.stream()
                                        .map(code -> "| %s | `%s` | %s | %s |\n"
                                                .formatted(
                                                        listed.name(), code.name(), code.severity(), code.meaning())))
                                .collect(Collectors.joining())
                        + "| Silence | `%s` | %s | %s |\n"
                                .formatted(
                                        Silences.UNKNOWN.name(),
                                        Silences.UNKNOWN.severity(),
                                        Silences.UNKNOWN.meaning());
        if (Boolean.getBoolean("writeDocs")) {
            Files.writeString(page, text);
        }
        assertThat(page).as("run 'make docs'").hasContent(text);
    }

    @Test
    void codesAreUniqueAndHopsComeInOrderAfterWhatTheyNeed() {
        assertThat(CheckRunner.CHECKS.stream()
                        .flatMap(listed -> listed.check().codes.stream())
                        .map(FindingType::name))
                .doesNotHaveDuplicates();
        assertThat(CheckRunner.CHECKS.stream().flatMap(listed -> listed.hop().stream()))
                .containsExactly(Hop.values());
        assertThat(CheckRunner.CHECKS)
                .allMatch(listed -> listed.hop().isEmpty()
                        || listed.needs().stream()
                                .allMatch(need -> need.compareTo(listed.hop().get()) <= 0));
    }
}
