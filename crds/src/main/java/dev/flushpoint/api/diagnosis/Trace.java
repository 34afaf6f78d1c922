package dev.flushpoint.api.diagnosis;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One failed connection, followed from the client to the backend and back. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record Trace(
        @JsonPropertyDescription("The traced probe and its result.")
        PodProbe probe,

        @JsonPropertyDescription("The packet's way in each pod and on each node, up to where it ended.")
        List<Passage> passages,

        @JsonPropertyDescription("Where it ended, and by what.")
        String ending,

        @JsonPropertyDescription("What stopped it, and the fix. Absent if the connection worked this time.") @Nullable
        Cause cause) {

    public Trace {
        passages = requireNonNullElse(passages, List.of());
    }
}
