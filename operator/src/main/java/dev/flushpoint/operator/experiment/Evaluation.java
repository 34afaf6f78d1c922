package dev.flushpoint.operator.experiment;

import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Verdict;
import java.util.List;

/**
 * The verdict on one node's measurements.
 *
 * @param conditions Recovered and ObjectiveMet
 * @param severity ranks nodes with the same verdict; higher is worse
 */
public record Evaluation(Verdict verdict, String summary, List<ConditionUpdate> conditions, long severity) {}
