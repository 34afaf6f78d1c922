package dev.flushpoint.cli.result;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.NodeVerdict;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.cli.Samples;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.view.Junit;
import dev.flushpoint.results.Table;
import dev.flushpoint.results.Wording;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NodeResultsTest {
    private static final List<String> NODES =
            IntStream.range(10, 35).mapToObj(number -> "node-" + number).toList();

    private static List<NodeRun> runs(List<String> nodes) {
        return nodes.stream()
                .map(node -> {
                    ObjectNode run = Samples.json("noderun-flush");
                    run.withObject("/spec").put("node", node);
                    return Samples.run(run);
                })
                .toList();
    }

    /** Lists the first 20 nodes, as the operator does. */
    private static ExperimentStatus<?> status(int failed, List<String> ordered) {
        List<Map<String, String>> listed = IntStream.range(0, 20)
                .mapToObj(at -> Map.of("name", NODES.get(at), "verdict", at < failed ? "Failed" : "Passed"))
                .toList();
        List<NodeVerdict> others = new ArrayList<>();
        for (int at = 20; at < NODES.size(); at++) {
            Verdict measured = at < failed ? Verdict.Failed : Verdict.Passed;
            others.add(new NodeVerdict(NODES.get(at), at < ordered.size() ? measured : Verdict.Aborted));
        }
        return ExperimentStatus.<Map<String, String>>unseen()
                .withResult(1, Phase.Completed, Verdict.Failed, "", List.of())
                .withNodes(NODES, ordered, listed)
                .withOtherVerdicts(others);
    }

    @ParameterizedTest
    @CsvSource({"25, Failed", "3, Passed", "22, Passed"})
    void aNodeBeyondTheListedOnesHasItsFiguresAndItsVerdict(int failed, String outcome) {
        Table table = NodeResults.of(status(failed, NODES), runs(NODES)).table();

        assertThat(table.rows()).extracting(List::getFirst).isEqualTo(NODES);
        assertThat(table.heading())
                .containsExactly("Node", "Verdict", "kube-proxy", "Outage", "Objective", "Repaired by");
        assertThat(table.rows().getLast())
                .containsExactly("node-34", outcome, "1.34.3 nftables", "3.1s", "1s", "Agent");
    }

    @Test
    void aNodeThatNeverStartedIsListedAndHasNotPassed() {
        List<String> started = NODES.subList(0, 24);
        NodeResults nodes = NodeResults.of(status(1, started), runs(started));

        assertThat(nodes.table().rows().get(1))
                .containsExactly("node-34", "Aborted", "-", "-", "-", "-", "It was not started.");
    }

    @Test
    void withoutTheNodeRunsEveryNodeStillHasARow() {
        assertThat(NodeResults.of(status(25, NODES), List.of()).table().rows())
                .hasSize(25)
                .allSatisfy(row -> assertThat(row).endsWith("Failed", "-", "Its NodeRun could not be read."));
    }

    @Test
    void aJunitFileHasEveryNodeAndNoneIsGreenWithoutAVerdict() {
        Junit.Case whole = new Junit.Case("Kind", "a", ExitCode.FAILED, "Failed", "", Duration.ZERO);
        NodeResults nodes = NodeResults.of(status(22, NODES).withOtherVerdicts(List.of()), runs(NODES));

        assertThat(Junit.of(Junit.casesOfNodes(whole, nodes)))
                .contains("tests=\"25\" failures=\"20\" errors=\"5\"", "classname=\"Kind.a\" name=\"node-34\"")
                .contains("Outage: 3.1s. Objective: 1s.");
    }

    @ParameterizedTest
    @CsvSource({
        "7, 128, 7 of 128 (5.5%)",
        "1, 100000, 1 of 100000 (0.001%)",
        "999, 1000, 999 of 1000 (over 99%)",
        "5, 5, 5 of 5 (100%)"
    })
    void aShareIsNotRoundedToNoneOrAll(long part, long whole, String text) {
        assertThat(Wording.share(part, whole)).isEqualTo(text);
    }
}
