package dev.flushpoint.api.flush;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.flushpoint.api.ExperimentSpec;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.GuardService;
import dev.flushpoint.api.NodeChoice;
import dev.flushpoint.api.ProbeSettings;
import dev.flushpoint.api.ServiceRef;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What to flush, where, and what counts as a timely recovery. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record RuleFlushSpec(
        NodeChoice nodes,
        FlushKind flush,
        @Nullable String recoverWithin,
        @Nullable String maxOutage,
        @Nullable Integer trials,
        @Nullable Boolean testRepair,
        @Nullable ServiceRef service,
        @Nullable ProbeSettings probes,
        @Nullable String baseline,
        @Nullable Boolean dryRun,
        @Nullable Boolean acceptRestarts,
        @Nullable String witness,
        @Nullable List<GuardService> abortIfDown,
        @Nullable String ttlAfterFinished,
        @Nullable Boolean abort,
        @Nullable List<AcceptedTrigger> acceptHealedBy)
        implements ExperimentSpec, FlushSettings {}
