package dev.flushpoint.api.pressure;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import org.jspecify.annotations.Nullable;

/** The measurements for one time window of a ConntrackPressure: before, during or after the hold. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record Period(
        @JsonPropertyDescription("The kernel's count of entries at the end of the period.")
        long entries,

        @JsonPropertyDescription("Packets, from any sender, that the kernel dropped because the table was full.")
        long drops,

        @JsonPropertyDescription("Entries that the kernel evicted to make room.")
        long evictions,

        @JsonPropertyDescription("New connections that the probes tried through the Service.")
        long attempts,

        @JsonPropertyDescription("The attempts that failed.")
        long failed,

        @JsonPropertyDescription("The median latency of successful attempts.") @Nullable
        Long p50Micros,

        @JsonPropertyDescription("The 99th percentile of that latency.") @Nullable
        Long p99Micros) {}
