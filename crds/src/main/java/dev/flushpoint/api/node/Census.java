package dev.flushpoint.api.node;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One reading of a whole conntrack table. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record Census(
        @JsonPropertyDescription("When the table was read.") String time,

        @JsonPropertyDescription("The value of the census annotation at that time.") @Nullable
        String request,

        @JsonPropertyDescription("The entries that were read.")
        long entries,

        @JsonPropertyDescription("The Services with the most entries.")
        List<Share> byService,

        @JsonPropertyDescription("The source addresses with the most entries.")
        List<Share> byClient,

        @JsonPropertyDescription("Entries by protocol and state.")
        List<Share> byState,

        @JsonPropertyDescription("UDP flows that still go to a backend that their Service no longer has.")
        List<Share> deadUdpBackends) {
    /** The number of entries of one Service, client or state. */
    public record Share(
            @JsonPropertyDescription("What was counted. After the ten largest, 'others' has all the rest.")
            String name,

            @JsonPropertyDescription("The number of entries.")
            long entries) {}
}
