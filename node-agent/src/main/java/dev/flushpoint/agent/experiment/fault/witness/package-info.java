/** Probes a faulted node from another node. */
@NullMarked
package dev.flushpoint.agent.experiment.fault.witness;

import org.jspecify.annotations.NullMarked;
