package dev.flushpoint.api.outage;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.flushpoint.api.TaskSpec;
import org.jspecify.annotations.Nullable;

/** The outage in a NodeRun. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record OutageRunSpec(OutageAction action, @Nullable String duration) implements OutageSettings, TaskSpec {}
