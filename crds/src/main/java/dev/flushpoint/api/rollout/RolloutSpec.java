package dev.flushpoint.api.rollout;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.ExperimentSpec;
import dev.flushpoint.api.GuardService;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.NodeChoice;
import dev.flushpoint.api.ProbeSettings;
import dev.flushpoint.api.ServiceRef;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.ValidationRule;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The Service whose pods are removed, how they are removed, and the nodes that observe. */
@JsonInclude(JsonInclude.Include.NON_NULL)
@ValidationRule(
        value = "!has(self.witness)",
        message = "every node of a rollout only observes: add the witness to nodes")
public record RolloutSpec(
        @JsonPropertyDescription("The nodes that observe: names, or selector with count. They need not opt in.")
        NodeChoice nodes,

        RolloutAction action,
        @Nullable String timeout,

        @Required
        @JsonPropertyDescription(
                "The Service whose pods leave. Its namespace must be labelled " + Names.ALLOW_FAULTS + "=true.")
        ServiceRef service,

        @Nullable ProbeSettings probes,
        @Nullable String baseline,
        @Nullable Boolean dryRun,
        @Nullable Boolean acceptRestarts,

        @JsonPropertyDescription("Not for this kind.") @Nullable
        String witness,

        @Nullable List<GuardService> abortIfDown,
        @Nullable String ttlAfterFinished,
        @Nullable Boolean abort)
        implements ExperimentSpec, RolloutSettings {}
