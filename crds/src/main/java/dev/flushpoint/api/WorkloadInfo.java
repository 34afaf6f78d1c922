package dev.flushpoint.api;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import org.jspecify.annotations.Nullable;

/** The workload behind a Service. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record WorkloadInfo(
        @JsonPropertyDescription("The pods' controller, such as deployment/web.") @Nullable
        String owner,

        @JsonPropertyDescription("The pods' longest preStop sleep, or 0.")
        long preStopSeconds) {}
