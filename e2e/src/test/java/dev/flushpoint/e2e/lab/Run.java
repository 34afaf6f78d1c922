package dev.flushpoint.e2e.lab;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Recommendation;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.NodeRun;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * An experiment on the lab, driven with kubectl as a user would. {@code S} is the subclass, and {@code N} a node's
 * result.
 */
public abstract class Run<S, N> {
    private static final AtomicInteger COUNT = new AtomicInteger();

    private final String name = "test-%d-%d".formatted(ProcessHandle.current().pid(), COUNT.incrementAndGet());
    private final Class<? extends Experiment<?, N>> kind;
    private final String spec;

    /** @param spec the spec's fields, in YAML's flow style */
    Run(Class<? extends Experiment<?, N>> kind, String spec) {
        this.kind = kind;
        this.spec = spec;
    }

    abstract S self();

    public String name() {
        return name;
    }

    /** As kubectl takes it. */
    public String reference() {
        return HasMetadata.getSingular(kind) + "/" + name;
    }

    public String yaml() {
        return "---\n{apiVersion: flushpoint.dev/v1alpha1, kind: %s, metadata: {name: %s}, spec: {%s}}"
                .formatted(kind.getSimpleName(), name, spec);
    }

    public S apply() {
        Lab.apply(yaml()).ok();
        return self();
    }

    public Experiment<?, N> get() {
        return Lab.API.resources(kind).withName(name).get();
    }

    public ExperimentStatus<N> status() {
        return get().getStatus();
    }

    public Condition condition(ConditionType type) {
        return status().condition(type).orElseThrow(() -> new AssertionError(name + " has no " + type + " condition"));
    }

    public S awaitInjected() {
        Lab.API
                .resources(kind)
                .withName(name)
                .waitUntilCondition(
                        experiment -> experiment
                                .getStatus()
                                .condition(ConditionType.Injected)
                                .filter(injected -> !injected.reason().equals(Reason.InProgress.name()))
                                .isPresent(),
                        90,
                        TimeUnit.SECONDS);
        assertThat(condition(ConditionType.Injected).status())
                .as(status().summary())
                .isEqualTo(Condition.Status.True);
        return self();
    }

    public ExperimentStatus<N> awaitComplete() {
        Lab.kubectl("wait", "--for=condition=Complete", reference(), "--timeout=240s")
                .ok();
        return status();
    }

    public ExperimentStatus<N> awaitVerdict(Verdict verdict) {
        ExperimentStatus<N> status = awaitComplete();
        System.out.println(status.verdict() + ": " + status.summary());
        assertThat(status.verdict()).as(status.summary()).isEqualTo(verdict);
        assertThat(status.condition(ConditionType.Restored).orElseThrow().status())
                .isEqualTo(Condition.Status.True);
        return status;
    }

    /** The worst node's result. */
    public N awaitResult(Verdict verdict) {
        return awaitVerdict(verdict).nodes().getFirst();
    }

    public void assertRefused(Reason reason, String... words) {
        assertRefused(reason.name(), words);
    }

    public void assertRefused(String reason, String... words) {
        ExperimentStatus<N> status = awaitVerdict(Verdict.Refused);
        assertThat(status.summary()).contains(words);
        assertThat(status.conditions())
                .filteredOn(condition -> condition.type().matches("Accepted|SteadyState")
                        && condition.status() == Condition.Status.False)
                .extracting(Condition::reason)
                .containsExactly(reason);
        assertThat(condition(ConditionType.Injected).status()).isEqualTo(Condition.Status.False);
        assertThat(condition(ConditionType.Stalled).status()).isEqualTo(Condition.Status.True);
    }

    public void abort() {
        Lab.kubectl("patch", reference(), "--type=merge", "-p", "{\"spec\":{\"abort\":true}}")
                .ok();
    }

    public List<NodeRun> runs() {
        return Lab.API
                .resources(NodeRun.class)
                .withLabel(Names.EXPERIMENT, name)
                .list()
                .getItems();
    }

    /** The one recommendation, after checking that kubectl describe shows it. */
    public Recommendation recommendation() {
        assertThat(status().recommendations()).hasSize(1);
        Recommendation only = status().recommendations().getFirst();
        assertThat(Lab.kubectl("describe", reference()).ok()).contains(only.change(), only.proof());
        System.out.println(only);
        return only;
    }

    /** Pastes the recommendation's proof, which must pass. */
    public void assertProved() {
        assertThat(Command.paste(recommendation().proof())).contains("Passed: ");
    }
}
