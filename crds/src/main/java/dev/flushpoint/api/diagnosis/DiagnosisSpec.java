package dev.flushpoint.api.diagnosis;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.DurationBetween;
import dev.flushpoint.api.NodeChoice;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import io.soabase.recordbuilder.core.RecordBuilder;
import org.jspecify.annotations.Nullable;

/** What to diagnose, and where to check it from. */
@RecordBuilder
@ValidationRule(value = "has(self.service) || has(self.target)", message = "give service or target")
@JsonInclude(JsonInclude.Include.NON_NULL)
@ValidationRule(
        value =
                "!has(self.nodes) || ((!has(self.nodes.names) || size(self.nodes.names) <= 20) && (!has(self.nodes.count) || self.nodes.count <= 20))",
        message = "a diagnosis takes at most 20 nodes")
public record DiagnosisSpec(
        @Size(min = 1, max = 63)
        @JsonPropertyDescription(
                "A Service in this namespace. With a target, it is needed only if several Services fit.")
        @Nullable
        String service,

        @Size(min = 1, max = 2048)
        @JsonPropertyDescription(
                "What the client asks for: SERVICE:PORT, a name as the application writes it, an address and port, or a URL. It must lead to a Service in this namespace. A URL has GET requests sent.")
        @Nullable
        String target,

        @Size(min = 1, max = 1024)
        @Pattern("^/[!-~]*$")
        @JsonPropertyDescription("Send GET requests for this path, through the Service and to each backend.")
        @Nullable
        String httpPath,

        @JsonPropertyDescription("Set by the plugin: what it saw from its own machine.") @Nullable
        OutsideView outside,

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
        PodRef from,

        @JsonProperty("for")
        @DurationBetween(min = "1s", max = "5m")
        @JsonPropertyDescription(
                "Keep counting for this long, watch the application's own connections meanwhile, and hold three idle ones.")
        @Nullable
        String duration) {
    /** The target as it was written, or else the Service's name. */
    public String asked() {
        return requireNonNullElse(target, String.valueOf(service));
    }
}
