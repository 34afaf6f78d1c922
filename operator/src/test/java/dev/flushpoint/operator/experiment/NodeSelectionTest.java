package dev.flushpoint.operator.experiment;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.NodeChoice;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NodeSelectionTest {
    private static final List<Node> NODES = List.of(
            node("a", "true", "True"),
            node("b", "true", "True"),
            node("down", "true", "False"),
            node("out", "false", "True"));

    private static Node node(String name, String optedIn, String ready) {
        return new NodeBuilder()
                .withNewMetadata()
                .withName(name)
                .addToLabels(Names.ALLOW_FAULTS, optedIn)
                .addToLabels("pool", "web")
                .endMetadata()
                .withNewStatus()
                .addNewCondition()
                .withType("Ready")
                .withStatus(ready)
                .endCondition()
                .endStatus()
                .build();
    }

    private static NodeSelection pick(int count, String seed) {
        return NodeSelection.of(
                new NodeChoice(null, new NodeChoice.Selector(Map.of("pool", "web"), null), count),
                null,
                NODES,
                seed,
                Names::allowsFaults);
    }

    @Test
    void aSelectorPicksAmongReadyNodesThatOptedIn() {
        assertThat(IntStream.range(0, 40).mapToObj(seed -> pick(1, "seed" + seed)))
                .containsOnly(new NodeSelection.Picked(List.of("a")), new NodeSelection.Picked(List.of("b")));
        assertThat(pick(3, "seed")).isInstanceOf(NodeSelection.Refused.class);
    }

    @Test
    void aNameGivenTwiceIsOneNode() {
        assertThat(NodeSelection.of(
                        new NodeChoice(List.of("a", "a"), null, null), null, NODES, "", Names::allowsFaults))
                .isEqualTo(new NodeSelection.Picked(List.of("a")));
    }

    @Test
    void theWitnessMustExistAndIsNeverFaulted() {
        NodeChoice named = new NodeChoice(List.of("a"), null, null);
        NodeChoice selected = new NodeChoice(null, new NodeChoice.Selector(Map.of("pool", "web"), null), 1);

        assertThat(NodeSelection.of(named, "a", NODES, "", Names::allowsFaults))
                .asString()
                .contains("cannot both take the fault");
        assertThat(NodeSelection.of(named, "nobody", NODES, "", Names::allowsFaults))
                .asString()
                .contains("no Node named 'nobody'");
        assertThat(IntStream.range(0, 10)
                        .mapToObj(seed -> NodeSelection.of(selected, "a", NODES, "seed" + seed, Names::allowsFaults)))
                .containsOnly(new NodeSelection.Picked(List.of("b")));
    }

    @ParameterizedTest
    @CsvSource({
        "pool, In, true",
        "pool, NotIn, false",
        "zone, NotIn, true",
        "zone, In, false",
        "pool, Exists, true",
        "pool, DoesNotExist, false"
    })
    void expressionsMeanWhatTheyDoInKubernetes(String key, NodeChoice.Operator operator, boolean matches) {
        assertThat(new NodeChoice.Selector(null, List.of(new NodeChoice.Requirement(key, operator, List.of("web"))))
                        .matches(Map.of("pool", "web")))
                .isEqualTo(matches);
    }
}
