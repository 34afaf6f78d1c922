package dev.flushpoint.diagnosis.input;

import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The results of a diagnosis's trace.
 *
 * @param sender the spec of the inspection that sent the packets; null if there was no trace
 * @param parts by node, the status of each of the trace's inspections
 * @param enabled whether the chart allows tracing
 */
public record TraceInput(
        @Nullable NodeInspectionSpec sender, Map<String, NodeInspectionStatus> parts, boolean enabled) {}
