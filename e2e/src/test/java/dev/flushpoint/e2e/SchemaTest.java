package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.e2e.lab.Command;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the API server itself rejects. Nothing here reaches a node. */
@Tag("api")
@Tag("portable")
class SchemaTest {
    private static final String NODES = "nodes: {names: [control]}";

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "flush: Rules, NODES, maxOutage: 5 minutes | spec.maxOutage | must be a duration from 1ms to 24h",
                "flush: Rules, NODES, baseline: -3s | spec.baseline | must be a duration",
                "flush: Rules, NODES, recoverWithin: 0s | spec.recoverWithin | must be a duration from 1ms",
                "flush: Rules, NODES, ttlAfterFinished: 1d | spec.ttlAfterFinished | must be a duration",
                "flush: Rules, NODES, probes: {interval: 0.1ms} | spec.probes.interval | from 1ms to 1s",
                "flush: Rules, NODES, probes: {httpPath: \"/a b\"} | spec.probes.httpPath | hold no spaces",
                "flush: Rules, NODES, trials: 0 | spec.trials | greater than or equal to 1",
                "flush: Rules, NODES, service: {namespace: a, name: b, port: 70000} | spec.service.port | from 1 to 65535",
                "flush: Rules, nodes: {selector: {}} | spec.nodes.selector | would match every node",
                "flush: Rules, nodes: {selector: {matchLabels: {}}} | spec.nodes.selector | would match every node",
                "flush: Rules, nodes: {} | spec.nodes | either names or selector",
                "flush: Rules, nodes: {names: [a], count: 2} | spec.nodes | count goes with selector",
                "flush: Rules | spec.nodes | Required value",
                "flush: Nat, NODES | spec.flush | Unsupported value"
            })
    void rejectsABadSpec(String spec, String field, String message) {
        Command applied =
                Lab.kubectlWith(Flush.of(spec.replace("NODES", NODES)).yaml(), "create", "--dry-run=server", "-f", "-");

        assertThat(applied.exitCode()).isNotZero();
        assertThat(applied.output()).contains(field, message);
    }

    @Test
    void rejectsAnyEditButAnAbort() {
        Flush flush = Flush.of("flush: Rules, trials: 2, " + NODES).apply();
        try {
            for (String edit : List.of(
                    "\"flush\":\"Hooks\"",
                    "\"trials\":null",
                    "\"dryRun\":true",
                    "\"nodes\":{\"names\":[\"worker-iptables\"]}")) {
                assertThat(patch(flush, edit).output()).contains("cannot be changed");
            }
            flush.abort();
            assertThat(patch(flush, "\"abort\":false").output()).contains("cannot be taken back");
            assertThat(patch(flush, "\"abort\":null").output()).contains("cannot be taken back");
        } finally {
            Lab.kubectl("delete", "rfe", flush.name()).ok();
        }
    }

    private static Command patch(Flush flush, String fields) {
        return Lab.kubectl("patch", "rfe/" + flush.name(), "--type=merge", "-p", "{\"spec\":{" + fields + "}}");
    }

    @Test
    void aNewExperimentIsNotTakenForAFinishedOne() {
        String yaml = Flush.of("flush: Rules, " + NODES).yaml();
        assertThat(Lab.kubectlWith(yaml, "create", "-f", "-", "-o", "jsonpath={.status.observedGeneration}")
                        .ok())
                .isEqualTo("-1");
        Lab.kubectlWith(yaml, "delete", "-f", "-").ok();
    }

    @Test
    void explainsItsFields() {
        assertThat(Lab.kubectl("explain", "rfe.spec.recoverWithin").ok())
                .contains("The objective: the longest outage that passes.");
    }
}
