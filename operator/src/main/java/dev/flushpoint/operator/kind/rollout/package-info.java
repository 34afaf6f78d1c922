/** Disrupts a RolloutExperiment's workload, and evaluates what the nodes observed. */
@NullMarked
package dev.flushpoint.operator.kind.rollout;

import org.jspecify.annotations.NullMarked;
