package dev.flushpoint.api.pressure;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.flushpoint.api.TaskSpec;
import org.jspecify.annotations.Nullable;

/** The pressure in a NodeRun. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record PressureRunSpec(
        int fillPercent,
        String duration,
        @Nullable String ramp,
        @Nullable EntryKind entries,
        @Nullable Integer maxFailedPercent)
        implements PressureSettings, TaskSpec {}
