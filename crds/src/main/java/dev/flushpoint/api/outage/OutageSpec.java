package dev.flushpoint.api.outage;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.flushpoint.api.ExperimentSpec;
import dev.flushpoint.api.GuardService;
import dev.flushpoint.api.NodeChoice;
import dev.flushpoint.api.ProbeSettings;
import dev.flushpoint.api.ServiceRef;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What to do to kube-proxy, where, and for how long. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record OutageSpec(
        NodeChoice nodes,
        OutageAction action,
        @Nullable String duration,
        @Nullable ServiceRef service,
        @Nullable ProbeSettings probes,
        @Nullable String baseline,
        @Nullable Boolean dryRun,
        @Nullable Boolean acceptRestarts,
        @Nullable String witness,
        @Nullable List<GuardService> abortIfDown,
        @Nullable String ttlAfterFinished,
        @Nullable Boolean abort)
        implements ExperimentSpec, OutageSettings {}
