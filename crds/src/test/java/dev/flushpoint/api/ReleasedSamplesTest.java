package dev.flushpoint.api;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.flushpoint.api.registry.Kinds;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Today's types read all that the released builds stored. The end-to-end {@code UpgradeTest} wrote the samples. */
class ReleasedSamplesTest {
    /** By default a mapper fails on a field that the type does not have. */
    private static final ObjectMapper STRICT = new ObjectMapper();

    static List<Path> samples() throws IOException {
        try (Stream<Path> files = Files.walk(Path.of("src/test/resources/released"))) {
            return files.filter(file -> file.toString().endsWith(".json"))
                    .sorted()
                    .toList();
        }
    }

    @ParameterizedTest
    @MethodSource("samples")
    void aRoundTripLosesNothing(Path sample) throws IOException {
        JsonNode stored = STRICT.readTree(sample.toFile());
        var kind = Kinds.ALL.stream()
                .filter(each -> each.getSimpleName().equals(stored.get("kind").asText()))
                .findFirst()
                .orElseThrow();

        JsonNode written = STRICT.valueToTree(STRICT.treeToValue(stored, kind));

        assertThat(stored.path("status").size())
                .as("fields in the sample's status")
                .isPositive();
        assertThat(values("", written)).containsAll(values("", stored).toList());
    }

    @Test
    void eachReleasedKindHasASample() throws IOException {
        List<String> kinds = new ArrayList<>();
        for (Path sample : samples()) {
            kinds.add(STRICT.readTree(sample.toFile()).get("kind").asText());
        }
        assertThat(kinds)
                .contains(
                        "RuleFlushExperiment",
                        "ConntrackPressure",
                        "ProxyOutageExperiment",
                        "RolloutExperiment",
                        "ServiceChurnExperiment",
                        "ExperimentSchedule",
                        "ServiceDiagnosis",
                        "NodeDataplane",
                        "NodeRun",
                        "NodeInspection");
    }

    /** Each number, string and boolean below a node, as {@code path=value}. */
    private static Stream<String> values(String path, JsonNode node) {
        if (node.isArray()) {
            return IntStream.range(0, node.size()).boxed().flatMap(i -> values(path + "/" + i, node.get(i)));
        }
        return node.isObject()
                ? node.properties().stream().flatMap(field -> values(path + "/" + field.getKey(), field.getValue()))
                : Stream.of(path + "=" + node);
    }
}
