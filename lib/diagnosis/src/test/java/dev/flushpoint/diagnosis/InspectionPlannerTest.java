package dev.flushpoint.diagnosis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.diagnosis.probe.InspectionPlanner;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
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

    private static Map<String, PacketSpec> fromOutside(String edits) {
        return new InspectionPlanner(
                        Sample.of("sample-from-outside.yaml", edits).input(false))
                .inspections("uid", List.of("one", "two", "three"), List.of()).values().stream()
                        .collect(Collectors.toMap(NodeInspectionSpec::node, NodeInspectionSpec::packets));
    }

    @Test
    void eachNodePortIsProbedFromAnotherNodeAndEachBackendFromItsOwn() {
        Map<String, PacketSpec> specs = fromOutside("");
        assertThat(specs.get("one").entries())
                .extracting(PacketSpec.Entry::address)
                .containsExactly("192.0.2.3:30080", "192.0.2.2:30080");
        assertThat(specs.get("two").gets().fromNode())
                .extracting(PacketSpec.Entry::address)
                .containsExactly("192.0.2.1:30080", "10.0.0.2:8080");
    }

    @Test
    void noAgentIsSentToAnAddressThatOnlyTheSpecNames() {
        assertThat(fromOutside("addresses: [203.0.113.7] => addresses: [169.254.169.254]")
                        .toString())
                .doesNotContain("169.254", "203.0.113");
    }

    @Test
    void noNodePortIsProbedIfItCanLeadToAForeignAddress() {
        assertThat(fromOutside("addresses: [10.0.0.1] => addresses: [10.0.0.1, 192.0.2.99]")
                        .values())
                .flatMap(PacketSpec::entries)
                .isEmpty();
    }

    @Test
    void norIfATerminatingEndpointCould() {
        assertThat(fromOutside(
                                "ready: true}}] => ready: true}}, {addresses: [192.0.2.99], conditions: {ready: false, serving: true, terminating: true}}]")
                        .values())
                .flatMap(PacketSpec::entries)
                .isEmpty();
    }
}
