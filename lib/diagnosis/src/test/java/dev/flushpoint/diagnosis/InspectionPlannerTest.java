package dev.flushpoint.diagnosis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.diagnosis.probe.InspectionPlanner;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;

class InspectionPlannerTest {
    private final InspectionPlanner planner =
            new InspectionPlanner(Sample.with("").input(false));

    @Test
    void theBackendsNodesAreAskedBesideTheChosenOnes() {
        assertThat(planner.nodes(Optional.of(List.of("three")), Map.of(), List.of("four")))
                .containsExactlyInAnyOrder("one", "two", "three");
    }

    @Test
    void aSelectorThatMatchesNoNodeAsksNone() {
        assertThat(planner.nodes(Optional.of(List.of()), Map.of(), List.of("four")))
                .isEmpty();
    }

    @Test
    void theSampleLeavesOutNodesWhoseAgentIsAway() {
        DataplaneStatus away = new KubernetesSerialization()
                .unmarshal("conditions: [{type: RulesInSync, reason: AgentAway}]", DataplaneStatus.class);
        assertThat(planner.nodes(Optional.empty(), Map.of("three", away), List.of("three", "four")))
                .containsExactlyInAnyOrder("one", "two", "four");
    }

    @Test
    void aBackendsNodeIsDispensableOnlyWhenAChosenNodeAnswered() {
        List<String> chosen = List.of("a", "b");
        assertThat(InspectionPlanner.dispensable(chosen, Set.of("a"), Set.of("b", "backend")))
                .containsExactly("backend");
        assertThat(InspectionPlanner.dispensable(chosen, Set.of("other"), Set.of("a", "backend")))
                .isEmpty();
    }
}
