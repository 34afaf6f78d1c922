package dev.flushpoint.cli.base;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** SameAsKubectlTest, in the API tier, compares the values with kubectl's. */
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
    void readsWhatEditorsSaveAndKeepsUnknownFields(byte[] file) throws IOException {
        assertThat(Manifests.read(new ByteArrayInputStream(file), "file"))
                .hasSize(2)
                .allSatisfy(manifest ->
                        assertThat(manifest.<String>get("spec", "flsh")).isEqualTo("Rules"));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "# only this | holds no manifest",
                "a: b: c | line 1",
                "{kind: Pod, apiVersion: v1} | Apply other resources with kubectl",
                "a: &a [*a] | an alias names no anchor",
                "a: .inf | not a number",
                "a: !!int x | does not fit its tag",
                "<<: 1 | takes a mapping",
                "[a]: b | a key must be",
                "{apiVersion: flushpoint.dev/v1alpha1, kind: A, metadata: {labels: {a: on}}} | metadata.labels.a in document 1",
                "{apiVersion: flushpoint.dev/v1alpha1, kind: A, metadata: {name: 010}} | metadata.name in document 1"
            })
    void saysWhatIsWrong(String text, String message) {
        assertThatThrownBy(() -> read(text)).isInstanceOf(CliException.class).hasMessageContaining(message);
    }

    @Test
    void anErrorGivesTheLineInTheFileAndQuotesNothing() {
        assertThatThrownBy(() -> read(YAML + "---\r\ntoken: secret\n\tb: c\n"))
                .hasMessageContaining("line 9:")
                .hasMessageNotContaining("secret");
    }

    static Stream<Arguments> pastALimit() {
        String doubling = IntStream.range(0, 60)
                .mapToObj(i -> "a%d: &a%1$d [*a%d, *a%2$d]\n".formatted(i + 1, i))
                .collect(Collectors.joining("", "a0: &a0 x\n", ""));
        String tall = "[".repeat(60) + "%s" + "]".repeat(60);
        return Stream.of(
                limit("lists", "a: " + "[".repeat(20_000) + "]".repeat(20_000), "100 levels"),
                limit("block lists", "- ".repeat(20_000), "100 levels"),
                limit("JSON", "{\"a\":".repeat(20_000) + 1 + "}".repeat(20_000), "100 levels"),
                limit("JSON just past it", "{\"a\":".repeat(101) + 1 + "}".repeat(101), "100 levels"),
                limit(
                        "nesting by alias",
                        "a: &a %s\nb: %s".formatted(tall.formatted(1), tall.formatted("*a")),
                        "100 levels"),
                limit("aliases that double", doubling, "200000 keys and values"),
                limit("a long alias", "a: &a " + "x".repeat(1 << 20) + "\nb: [" + "*a,".repeat(9) + "]", "8 MiB"),
                limit("empty documents", "---\n".repeat(200_001), "200000 keys and values"));
    }

    private static Arguments limit(String name, String text, String message) {
        return Arguments.of(Named.of(name, text), message);
    }

    @ParameterizedTest
    @MethodSource("pastALimit")
    void refusesWhatIsPastALimit(String text, String message) {
        assertThatThrownBy(() -> read(text))
                .isInstanceOfSatisfying(
                        CliException.class, e -> assertThat(e.exit()).isEqualTo(ExitCode.USAGE))
                .hasMessageContaining(message);
    }

    @Test
    void readsUpToTheLimitOfNesting() throws IOException {
        assertThat(read(YAML + "a: " + "[".repeat(99) + "]".repeat(99))).hasSize(1);
    }

    @Test
    void stopsReadingAnEndlessFile() {
        InputStream endless = new InputStream() {
            @Override
            public int read() {
                return '#';
            }
        };
        assertThatThrownBy(() -> Manifests.read(endless, "file")).hasMessageContaining("larger than 8 MiB");
    }

    private static List<GenericKubernetesResource> read(String text) throws IOException {
        return Manifests.read(new ByteArrayInputStream(text.getBytes(UTF_8)), "file");
    }
}
