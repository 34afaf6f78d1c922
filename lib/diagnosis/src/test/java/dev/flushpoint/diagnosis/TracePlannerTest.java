package dev.flushpoint.diagnosis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.diagnosis.input.ClientInput;
import dev.flushpoint.diagnosis.probe.TracePlanner;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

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
    void aPortOfBothProtocolsIsTracedToTheTargetPortOfTheProbesOwn() {
        String udpFirst =
                " && {port: 80, targetPort: 8080 => {port: 80, targetPort: 9090, protocol: UDP}, {port: 80, targetPort: 8080";

        assertThat(plan(TIMEOUT + udpFirst, Hop.Connectivity)
                        .getFirst()
                        .packets()
                        .backends())
                .extracting(NodeInspectionSpec.Target::port)
                .containsOnly(8080);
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

    /** Otherwise the agent takes a right denial for a CNI's rules that are out of date. */
    @ParameterizedTest
    @ValueSource(strings = {"ClusterFirst", "None"})
    void aTraceToTheClusterDnsIsToldOfADenialWhateverThePodsDnsPolicy(String dnsPolicy) {
        String denied = ":53\", result: Answered => :53\", result: TimedOut"
                + " && policies: [] => policies: [{metadata: {name: closed, namespace: shop},"
                + " spec: {podSelector: {}, policyTypes: [Egress], egress: [{ports: [{port: 8080}]}]}}]"
                + " && dnsPolicy: ClusterFirst => dnsPolicy: " + dnsPolicy;

        assertThat(plan(denied, Hop.DNS))
                .extracting(spec -> spec.packets().trace().policies())
                .containsOnly(PacketSpec.Policies.Denied);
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
