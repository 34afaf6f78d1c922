package dev.flushpoint.api.diagnosis;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import org.jspecify.annotations.Nullable;

/** The pod that a diagnosis looks from. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record PodRef(
        @Required @Size(min = 1, max = 253) @JsonPropertyDescription("The pod's name.")
        String pod,

        @Size(min = 1, max = 63)
        @JsonPropertyDescription(
                "The pod's namespace. Default: the diagnosis's. In another, you must be allowed to create a ServiceDiagnosis there too.")
        @Nullable
        String namespace) {}
