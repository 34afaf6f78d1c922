package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Verdict;
import java.util.List;

/**
 * What one node's measurements show.
 *
 * @param claims Recovered and ObjectiveMet
 * @param severity orders nodes with the same verdict; the higher, the worse
 */
public record Evaluation(Verdict verdict, String summary, List<ConditionUpdate> conditions, long severity) {}
