package dev.flushpoint.agent.dispatch;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.api.Serialization;
import dev.flushpoint.api.run.NodeRun;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NodeLimitTest {
    private static NodeRun run(String node, String task, String phase) {
        return Serialization.lenient()
                .unmarshal(
                        "---\n{spec: {node: %s, %s}, status: {phase: %s}}".formatted(node, task, phase), NodeRun.class);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "b | flush: {} | Running | true",
                "b | flush: {} | Completed | true",
                "b | flush: {} | Pending | false",
                "a | flush: {} | Running | false",
                "b | rollout: {} | Running | false",
                "b | flush: {}, dryRun: true | Running | false"
            })
    void onlyAnotherNodeThatMayBeFaultedTakesTheSlot(String node, String task, String phase, boolean refused) {
        Throwable thrown = org.assertj.core.api.Assertions.catchThrowable(
                () -> Preflight.requireFreeSlot(run("a", "flush: {}", "Running"), List.of(run(node, task, phase)), 1));
        assertThat(thrown instanceof Refusal).isEqualTo(refused);
    }
}
