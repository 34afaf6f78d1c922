package dev.flushpoint.api.flush;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.TaskSpec;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The flush in a NodeRun. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record FlushRunSpec(
        FlushKind flush,
        @Nullable String recoverWithin,
        @Nullable String maxOutage,
        @Nullable Integer trials,
        @Nullable Boolean testRepair,
        @Nullable List<AcceptedTrigger> acceptHealedBy)
        implements FlushSettings, TaskSpec {}
