/** Observes a RolloutExperiment, whose fault the operator injects. */
@NullMarked
package dev.flushpoint.agent.experiment.fault.rollout;

import org.jspecify.annotations.NullMarked;
