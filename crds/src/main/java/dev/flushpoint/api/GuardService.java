package dev.flushpoint.api;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A Service that is probed during a fault. If the Service goes down, the agent ends the fault. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record GuardService(
        @Required @Size(min = 1, max = 63) @JsonPropertyDescription("The Service's namespace.")
        String namespace,

        @Required @Size(min = 1, max = 63) @JsonPropertyDescription("The Service's name.")
        String name,

        @ValidationRule(value = ServiceRef.PORT_RULE, message = ServiceRef.PORT_MESSAGE)
        @JsonPropertyDescription("A TCP port, by number or name. Optional if the Service has only one.")
        @Nullable
        IntOrString port,

        @JsonProperty("for")
        @DurationBetween(min = "0s", max = "5m")
        @JsonPropertyDescription(
                "How long every connection to the Service must fail before the fault is ended. Default: 2s.")
        @Nullable
        String patience) {

    public ServiceRef ref() {
        return new ServiceRef(namespace, name, port);
    }

    public Duration patienceOrDefault() {
        return Durations.parseOr(patience, Duration.ofSeconds(2));
    }
}
