package dev.flushpoint.api.diagnosis;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.DurationBetween;
import dev.flushpoint.api.NodeChoice;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import org.jspecify.annotations.Nullable;

/** The Service to diagnose, and the nodes to check it from. */
@JsonInclude(JsonInclude.Include.NON_NULL)
@ValidationRule(
        value =
                "!has(self.nodes) || ((!has(self.nodes.names) || size(self.nodes.names) <= 20) && (!has(self.nodes.count) || self.nodes.count <= 20))",
        message = "a diagnosis takes at most 20 nodes")
public record DiagnosisSpec(
        @Required @Size(min = 1, max = 63) @JsonPropertyDescription("A Service in this namespace.")
        String service,

        @JsonPropertyDescription(
                "The nodes to look from, at most 20. They need not opt in. Default: a sample, with the nodes that are known to drift.")
        @Nullable
        NodeChoice nodes,

        @JsonPropertyDescription("Ask no node, and run only the checks that need nothing but the API.") @Nullable
        Boolean apiOnly,

        @DurationBetween(min = "0s", max = "87600h")
        @JsonPropertyDescription("Delete the diagnosis this long after it ends. By default it stays.")
        @Nullable
        String ttlAfterFinished,

        @JsonPropertyDescription(
                "The pod that cannot reach the Service. Probes are sent from its network namespace, and the result is about this pod. Default: the nodes, and a pod of this namespace on each.")
        @Nullable
        PodRef from) {}
