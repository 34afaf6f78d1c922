/** The agent's side of a ServiceChurnExperiment. */
@NullMarked
package dev.flushpoint.agent.experiment.fault.churn;

import org.jspecify.annotations.NullMarked;
