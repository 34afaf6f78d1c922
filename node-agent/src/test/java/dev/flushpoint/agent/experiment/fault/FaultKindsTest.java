package dev.flushpoint.agent.experiment.fault;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Serialization;
import dev.flushpoint.api.TaskSpec;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Difference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FaultKindsTest {
    @Test
    void aKindThatChangesTheNodeNamesItsUndoRecord() {
        assertThat(FaultKinds.ALL).isNotEmpty().allSatisfy(kind -> {
            TaskSpec task = Serialization.lenient().unmarshal("{}", kind.specType());
            assertThat(kind.undoType().isPresent()).isEqualTo(task.changesNode());
        });
    }

    /** The experiment probes shop/web. Drift that it does not explain is a real incident, and ends the run. */
    @ParameterizedTest
    @CsvSource({
        "flush: {flush: Service}, RulesLost, SERVICE, shop/web, false, true",
        "flush: {flush: Service}, RulesLost, SERVICE, shop/cart, false, false",
        "flush: {flush: Service}, RulesLost, HOOK, , true, false",
        "flush: {flush: Hooks}, RulesLost, HOOK, , true, true",
        "flush: {flush: Hooks}, RulesLost, SERVICE, shop/web, false, false",
        "flush: {flush: Filter}, RulesLost, HOOK, , false, true",
        "flush: {flush: Filter}, RulesLost, HOOK, , true, false",
        "flush: {flush: Rules}, RulesLost, SERVICE, shop/cart, false, true",
        "flush: {flush: Everything}, LeftoverRules, LEFTOVER, , false, false",
        "outage: {}, ProxyStalled, BACKEND, shop/cart, false, true",
        "outage: {}, RulesLost, SERVICE, shop/web, false, false",
        "pressure: {}, RulesLost, SERVICE, shop/web, false, false",
        "rollout: {}, RulesLost, SERVICE, shop/web, false, false"
    })
    void aFaultExplainsOnlyTheDriftThatItCanCause(
            String task,
            Incident.Cause cause,
            Difference.Kind kind,
            String service,
            boolean natHook,
            boolean explained) {
        NodeRunSpec spec =
                Serialization.lenient().unmarshal("service: {namespace: shop, name: web}\n" + task, NodeRunSpec.class);
        Difference difference = new Difference(kind, IpFamily.IPv4, null, service, "", natHook);
        assertThat(FaultKinds.of(spec).orElseThrow().explains(spec, cause, difference))
                .isEqualTo(explained);
    }
}
