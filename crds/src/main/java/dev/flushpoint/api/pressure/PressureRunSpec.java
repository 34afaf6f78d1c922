package dev.flushpoint.api.pressure;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.flushpoint.api.TaskSpec;
import io.fabric8.generator.annotation.ValidationRule;
import org.jspecify.annotations.Nullable;

/** The pressure in a NodeRun. */
@JsonInclude(JsonInclude.Include.NON_NULL)
@ValidationRule(
        value = "has(self.fillPercent) != has(self.addEntries)",
        message = "give either fillPercent or addEntries")
public record PressureRunSpec(
        @Nullable Integer fillPercent,
        @Nullable Integer addEntries,
        String duration,
        @Nullable String ramp,
        @Nullable EntryKind entries,
        @Nullable Integer maxFailedPercent)
        implements PressureSettings, TaskSpec {}
