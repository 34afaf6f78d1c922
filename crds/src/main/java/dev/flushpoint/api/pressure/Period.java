package dev.flushpoint.api.pressure;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import org.jspecify.annotations.Nullable;

/** The measurements for one time window of a ConntrackPressure: before, during or after the hold. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record Period(
        @JsonPropertyDescription("The kernel's count of entries at the end of the period.")
        long entries,

        @JsonPropertyDescription("Packets that the kernel dropped for want of an entry, anyone's.")
        long drops,

        @JsonPropertyDescription("Entries that the kernel evicted to make room.")
        long evictions,

        @JsonPropertyDescription("New connections that the probes tried through the Service.")
        long attempts,

        @JsonPropertyDescription("Those that failed.") long failed,

        @JsonPropertyDescription("The median latency of those that succeeded.") @Nullable
        Long p50Micros,

        @JsonPropertyDescription("The 99th percentile of that latency.") @Nullable
        Long p99Micros) {}
