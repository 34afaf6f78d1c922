package dev.flushpoint.e2e.lab;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.FlushKind;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.flush.RuleFlushExperiment;
import dev.flushpoint.api.run.NodeRun;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** A RuleFlushExperiment on the lab, driven with kubectl as a user would. */
public record Flush(String name, String yaml) {
    /** Keeps a flush that kube-proxy will not heal short. */
    public static final String SHORT = "recoverWithin: 1s, maxOutage: 3s";
    /** For a fault that the test ends itself. */
    public static final String LONG = "recoverWithin: 100s, maxOutage: 120s";

    private static final AtomicInteger COUNT = new AtomicInteger();

    /** @param spec the spec's fields, in YAML's flow style */
    public static Flush of(String spec) {
        String name = "test-%d-%d".formatted(ProcessHandle.current().pid(), COUNT.incrementAndGet());
        return new Flush(name, """
                apiVersion: flushpoint.dev/v1alpha1
                kind: RuleFlushExperiment
                metadata: {name: %s}
                spec: {%s}
                """.formatted(name, spec));
    }

    public static Flush start(String node, FlushKind kind, String... more) {
        return of("nodes: {names: [%s]}, flush: %s, baseline: 500ms, %s".formatted(node, kind, String.join(", ", more)))
                .apply();
    }

    public Flush apply() {
        Lab.apply(yaml).ok();
        return this;
    }

    public RuleFlushExperiment get() {
        return Lab.API.resources(RuleFlushExperiment.class).withName(name).get();
    }

    public ExperimentStatus<FlushResult> status() {
        return get().getStatus();
    }

    public Condition condition(ConditionType type) {
        return status().condition(type).orElseThrow(() -> new AssertionError(name + " has no " + type + " condition"));
    }

    public Flush awaitInjected() {
        Lab.API
                .resources(RuleFlushExperiment.class)
                .withName(name)
                .waitUntilCondition(
                        experiment -> experiment
                                .getStatus()
                                .condition(ConditionType.Injected)
                                .isPresent(),
                        90,
                        TimeUnit.SECONDS);
        assertThat(condition(ConditionType.Injected).status())
                .as(status().summary())
                .isEqualTo(Condition.Status.True);
        return this;
    }

    public ExperimentStatus<FlushResult> awaitComplete() {
        Lab.kubectl("wait", "--for=condition=Complete", "rfe/" + name, "--timeout=240s")
                .ok();
        return status();
    }

    public ExperimentStatus<FlushResult> awaitVerdict(Verdict verdict) {
        ExperimentStatus<FlushResult> status = awaitComplete();
        System.out.println(status.verdict() + ": " + status.summary());
        assertThat(status.verdict()).as(status.summary()).isEqualTo(verdict);
        assertThat(status.condition(ConditionType.Restored).orElseThrow().status())
                .isEqualTo(Condition.Status.True);
        return status;
    }

    /** The worst node's result. */
    public FlushResult awaitResult(Verdict verdict) {
        return awaitVerdict(verdict).nodes().getFirst();
    }

    public void assertRefused(Reason reason, String... words) {
        ExperimentStatus<FlushResult> status = awaitVerdict(Verdict.Refused);
        assertThat(status.summary()).contains(words);
        assertThat(status.conditions())
                .filteredOn(condition -> condition.type().matches("Accepted|SteadyState")
                        && condition.status() == Condition.Status.False)
                .extracting(Condition::reason)
                .containsExactly(reason.name());
        assertThat(condition(ConditionType.Injected).status()).isEqualTo(Condition.Status.False);
        assertThat(condition(ConditionType.Stalled).status()).isEqualTo(Condition.Status.True);
    }

    public void abort() {
        Lab.kubectl("patch", "rfe/" + name, "--type=merge", "-p", "{\"spec\":{\"abort\":true}}")
                .ok();
    }

    public List<NodeRun> runs() {
        return Lab.API
                .resources(NodeRun.class)
                .withLabel(Names.EXPERIMENT, name)
                .list()
                .getItems();
    }

    public static ProbeResult probe(
            FlushResult result, ProbeResult.From from, ProbeResult.To to, ProbeResult.Flow flow, Family family) {
        return result.probes().stream()
                .filter(probe ->
                        probe.from() == from && probe.to() == to && probe.flow() == flow && probe.family() == family)
                .findFirst()
                .orElseThrow(() -> new AssertionError("no such path in " + result.probes()));
    }
}
