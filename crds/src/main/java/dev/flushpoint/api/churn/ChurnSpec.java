package dev.flushpoint.api.churn;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.ExperimentSpec;
import dev.flushpoint.api.GuardService;
import dev.flushpoint.api.NodeChoice;
import dev.flushpoint.api.ProbeSettings;
import dev.flushpoint.api.ServiceRef;
import io.fabric8.generator.annotation.ValidationRule;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** How fast endpoints change, for how long, and the nodes that observe. */
@JsonInclude(JsonInclude.Include.NON_NULL)
@ValidationRule(value = "!has(self.witness)", message = "every node of a churn only observes: add the witness to nodes")
public record ChurnSpec(
        @JsonPropertyDescription(
                "The nodes that observe: names, or selector with count. They need not opt in. Every node's kube-proxy gets the changes.")
        NodeChoice nodes,

        @Nullable Integer services,
        @Nullable Integer changesPerSecond,
        @Nullable String duration,
        @Nullable String propagateWithin,
        @Nullable ServiceRef service,
        @Nullable ProbeSettings probes,
        @Nullable String baseline,
        @Nullable Boolean dryRun,
        @Nullable Boolean acceptRestarts,

        @JsonPropertyDescription("Not for this kind.") @Nullable
        String witness,

        @Nullable List<GuardService> abortIfDown,
        @Nullable String ttlAfterFinished,
        @Nullable Boolean abort)
        implements ExperimentSpec, ChurnSettings {}
