package dev.flushpoint.api;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import io.fabric8.kubernetes.api.model.IntOrString;
import org.jspecify.annotations.Nullable;

/** One port of one Service. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record ServiceRef(
        @Required @Size(min = 1, max = 63) @JsonPropertyDescription("The Service's namespace.")
        String namespace,

        @Required @Size(min = 1, max = 63) @JsonPropertyDescription("The Service's name.")
        String name,

        @ValidationRule(value = PORT_RULE, message = PORT_MESSAGE)
        @JsonPropertyDescription(
                "A TCP port, by number or name. Optional if the Service has only one. A rollout also takes a UDP port.")
        @Nullable
        IntOrString port) {

    static final String PORT_RULE =
            "type(self) == int ? self >= 1 && self <= 65535 : size(self) >= 1 && size(self) <= 63";
    static final String PORT_MESSAGE = "must be a port number from 1 to 65535, or a port's name";

    /** Whether both names are safe in a request's path. */
    public boolean valid() {
        return Names.valid(namespace) && Names.valid(name);
    }

    /** As people write it: {@code shop/web}. */
    public String qualifiedName() {
        return namespace + "/" + name;
    }
}
