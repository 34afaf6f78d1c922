/** Disrupts a RolloutExperiment's workload, and judges what the nodes saw. */
@NullMarked
package dev.flushpoint.operator.experiment.rollout;

import org.jspecify.annotations.NullMarked;
