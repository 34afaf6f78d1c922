package dev.flushpoint.api.pressure;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.flushpoint.api.ExperimentSpec;
import dev.flushpoint.api.GuardService;
import dev.flushpoint.api.NodeChoice;
import dev.flushpoint.api.ProbeSettings;
import dev.flushpoint.api.ServiceRef;
import io.fabric8.generator.annotation.ValidationRule;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** How full to make the table, where, and for how long. */
@JsonInclude(JsonInclude.Include.NON_NULL)
@ValidationRule(
        value = "has(self.fillPercent) != has(self.addEntries)",
        message = "give either fillPercent or addEntries")
public record PressureSpec(
        NodeChoice nodes,
        @Nullable Integer fillPercent,
        @Nullable Integer addEntries,
        String duration,
        @Nullable String ramp,
        @Nullable EntryKind entries,
        @Nullable Integer maxFailedPercent,
        @Nullable ServiceRef service,
        @Nullable ProbeSettings probes,
        @Nullable String baseline,
        @Nullable Boolean dryRun,
        @Nullable Boolean acceptRestarts,
        @Nullable String witness,
        @Nullable List<GuardService> abortIfDown,
        @Nullable String ttlAfterFinished,
        @Nullable Boolean abort)
        implements ExperimentSpec, PressureSettings {}
