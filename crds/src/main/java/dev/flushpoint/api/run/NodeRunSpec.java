package dev.flushpoint.api.run;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.GuardService;
import dev.flushpoint.api.ProbeSettings;
import dev.flushpoint.api.RunSettings;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.TaskSpec;
import dev.flushpoint.api.churn.ChurnRunSpec;
import dev.flushpoint.api.flush.FlushRunSpec;
import dev.flushpoint.api.outage.OutageRunSpec;
import dev.flushpoint.api.pressure.PressureRunSpec;
import dev.flushpoint.api.rollout.RolloutRunSpec;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What one node's agent is to do. */
@JsonInclude(JsonInclude.Include.NON_NULL)
@ValidationRule(
        value =
                "[has(self.flush), has(self.pressure), has(self.outage), has(self.rollout), has(self.churn), has(self.witnessOf)].exists_one(given, given)",
        message = "give one fault, or witnessOf")
@RecordBuilder
public record NodeRunSpec(
        @Required @Size(min = 1, max = 253) @JsonPropertyDescription("The node.")
        String node,

        @Required ServiceRef service,
        @Nullable ProbeSettings probes,
        @Nullable String baseline,
        @Nullable Boolean dryRun,
        @Nullable Boolean acceptRestarts,
        @Nullable String witness,
        @Nullable List<GuardService> abortIfDown,

        @JsonPropertyDescription("The fault, for a RuleFlushExperiment.") @Nullable
        FlushRunSpec flush,

        @JsonPropertyDescription("The fault, for a ConntrackPressure.") @Nullable
        PressureRunSpec pressure,

        @JsonPropertyDescription("The fault, for a ProxyOutageExperiment.") @Nullable
        OutageRunSpec outage,

        @JsonPropertyDescription("What to observe, for a RolloutExperiment.") @Nullable
        RolloutRunSpec rollout,

        @JsonPropertyDescription("What to observe, for a ServiceChurnExperiment.") @Nullable
        ChurnRunSpec churn,

        @JsonPropertyDescription("Set instead of a fault, on a run that only probes.") @Nullable
        WitnessRunSpec witnessOf)
        implements RunSettings {

    public static NodeRunSpec of(String node, ServiceRef service, RunSettings common, TaskSpec task) {
        return new NodeRunSpec(
                node,
                service,
                common.probes(),
                common.baseline(),
                common.dryRun(),
                common.acceptRestarts(),
                common.witness(),
                common.abortIfDown(),
                task instanceof FlushRunSpec own ? own : null,
                task instanceof PressureRunSpec own ? own : null,
                task instanceof OutageRunSpec own ? own : null,
                task instanceof RolloutRunSpec own ? own : null,
                task instanceof ChurnRunSpec own ? own : null,
                null);
    }

    /** What the agent is to do. Empty if a later release has written a kind that this one does not know. */
    public Optional<TaskSpec> task() {
        return Stream.of(flush, pressure, outage, rollout, churn, witnessOf)
                .<TaskSpec>flatMap(Stream::ofNullable)
                .findFirst();
    }

    /** Whether the agent injects a fault on its node. Such a run takes a slot in the limit on faulted nodes. */
    public boolean injects() {
        return !onlyPlans() && task().map(TaskSpec::changesNode).orElse(true);
    }

    /** Whether the stop switch applies to this run. */
    public boolean disturbs() {
        return witnessOf == null && !onlyPlans();
    }

    /** The spec of the NodeRun for this run's witness. */
    public NodeRunSpec forWitness(String run) {
        return NodeRunSpecBuilder.builder()
                .node(requireNonNull(witness))
                .service(service)
                .probes(probes)
                .baseline(baseline)
                .witnessOf(new WitnessRunSpec(run, node))
                .build();
    }
}
