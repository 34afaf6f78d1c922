package dev.flushpoint.api.flush;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.flushpoint.api.run.Order;
import org.jspecify.annotations.Nullable;

/** The flush in a NodeRun. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record FlushOrder(
        FlushKind flush,
        @Nullable String recoverWithin,
        @Nullable String maxOutage,
        @Nullable Integer trials,
        @Nullable Boolean testRepair)
        implements Flushing, Order {}
