package dev.flushpoint.cli.base;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.charset.StandardCharsets;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class ManifestsTest {
    private static final String YAML =
            "# a comment\napiVersion: flushpoint.dev/v1alpha1\nkind: RuleFlushExperiment\nmetadata: {name: a}\nspec:\n  flsh: Rules # mistyped\n";
    private static final String JSON =
            "{\n\t\"apiVersion\": \"flushpoint.dev/v1alpha1\", \"kind\": \"RuleFlushExperiment\",\n\t\"metadata\": {\"name\": \"a\"}, \"spec\": {\"flsh\": \"Rules\"}\n}\n";

    static Stream<byte[]> twoDocuments() {
        String two = "---\n" + YAML + "---\n# nothing\n---\n" + YAML;
        return Stream.of(
                two.getBytes(UTF_8),
                ("\uFEFF" + two.replace("\n", "\r\n")).getBytes(UTF_8),
                ("\uFEFF" + two).getBytes(StandardCharsets.UTF_16LE),
                ("\uFEFF" + JSON + JSON).getBytes(UTF_8),
                "{\"kind\": \"List\", \"items\": [%s, %s]}"
                        .formatted(JSON, JSON)
                        .getBytes(UTF_8));
    }

    @ParameterizedTest
    @MethodSource("twoDocuments")
    void readsWhatEditorsSaveAndKeepsUnknownFields(byte[] file) {
        assertThat(Manifests.read(file, "file"))
                .hasSize(2)
                .allSatisfy(manifest ->
                        assertThat(manifest.<String>get("spec", "flsh")).isEqualTo("Rules"));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "# only this | holds no manifest",
                "a: [ | line 1",
                "{kind: Pod, apiVersion: v1} | Apply other resources with kubectl",
                "{kind: a, kind: b} | duplicate key"
            })
    void saysWhatIsWrong(String text, String message) {
        assertThatThrownBy(() -> Manifests.read(text.getBytes(UTF_8), "file"))
                .isInstanceOf(CliException.class)
                .hasMessageContaining(message);
    }
}
