/** Disrupts a RolloutExperiment's workload, and recommends a patch for it. */
@NullMarked
package dev.flushpoint.operator.kind.rollout;

import org.jspecify.annotations.NullMarked;
