package dev.flushpoint.diagnosis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.diagnosis.input.ClientInput;
import dev.flushpoint.diagnosis.probe.TracePlanner;
import java.util.List;
import org.junit.jupiter.api.Test;

class TracePlannerTest {
    private static final String TIMEOUT =
            ":80\", result: Answered => :80\", backend: \"10.0.0.2:8080\", result: TimedOut";

    private static List<NodeInspectionSpec> plan(String edits, Hop broken) {
        return List.copyOf(new TracePlanner(Sample.fromPod(edits).input(true), "uid")
                .inspections(broken)
                .values());
    }

    @Test
    void theBackendThatFailedIsTracedFirstAndTheSenderIsCreatedLast() {
        List<NodeInspectionSpec> specs = plan(TIMEOUT, Hop.Connectivity);

        assertThat(specs).extracting(NodeInspectionSpec::node).containsExactly("two", "one", "three");
        assertThat(specs).extracting(spec -> spec.packets().client() != null).containsExactly(false, false, true);
    }

    @Test
    void aDnsFailureIsTracedToTheDnsPods() {
        assertThat(plan(":53\", result: Answered => :53\", result: TimedOut", Hop.DNS)
                        .getFirst()
                        .packets()
                        .backends())
                .extracting(NodeInspectionSpec.Target::address)
                .containsExactly("10.0.0.53");
    }

    @Test
    void nothingIsTracedWithoutAFailureOrWithItsCauseKnownOrWhenTurnedOff() {
        assertThat(plan("", null)).isEmpty();
        assertThat(plan(TIMEOUT, Hop.Rules)).isEmpty();
        assertThat(plan(TIMEOUT + " && trace: true => trace: false", Hop.Connectivity))
                .isEmpty();
    }

    @Test
    void aMistypedPodIsAnsweredWithTheNearest() {
        assertThat(ClientInput.problemWith("shop", "client", null, List.of("web-1", "client-7d9f")))
                .hasValue("there is no pod 'client' in shop: did you mean client-7d9f?");
    }
}
