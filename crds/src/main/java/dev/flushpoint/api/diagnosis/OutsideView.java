package dev.flushpoint.api.diagnosis;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Size;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the plugin saw from its own machine. It only words the result: no agent sends anything to these addresses. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record OutsideView(
        @Size(max = OutsideView.MOST_ADDRESSES)
        @JsonPropertyDescription("The addresses of the target's host. Empty if its name did not resolve.")
        List<String> addresses,

        @Pattern("^[0-9a-f:.]+$") @JsonPropertyDescription("The machine's own address on the way there.") @Nullable
        String source,

        @Size(max = 32) @JsonPropertyDescription("Its requests. Empty if they start in a pod.")
        List<Requests> requests) {
    public static final int MOST_ADDRESSES = 8;

    public OutsideView {
        addresses = requireNonNullElse(addresses, List.of());
        requests = requireNonNullElse(requests, List.of());
    }
}
