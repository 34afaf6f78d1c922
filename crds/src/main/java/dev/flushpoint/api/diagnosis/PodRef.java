package dev.flushpoint.api.diagnosis;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import org.jspecify.annotations.Nullable;

/** The pod, or the workload, that a diagnosis looks from. */
@JsonInclude(JsonInclude.Include.NON_NULL)
@ValidationRule(value = "has(self.pod) != has(self.workload)", message = "give either pod or workload")
public record PodRef(
        @Size(min = 1, max = 253) @JsonPropertyDescription("The pod's name.") @Nullable
        String pod,

        @Size(min = 1, max = 63)
        @JsonPropertyDescription(
                "The pod's namespace. Default: the diagnosis's. In another, you must be allowed to create a ServiceDiagnosis there too.")
        @Nullable
        String namespace,

        @Pattern("^(deployment|statefulset|daemonset|replicaset|job)/[-.a-z0-9]+$")
        @JsonPropertyDescription(
                "A workload, such as deployment/web. One of its pods is used on each of up to 5 nodes.")
        @Nullable
        String workload) {
    /** The pod's name, or the workload's with its kind. */
    public String name() {
        return requireNonNullElse(pod, String.valueOf(workload));
    }
}
