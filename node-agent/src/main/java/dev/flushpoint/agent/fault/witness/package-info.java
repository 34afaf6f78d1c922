/** Probes a faulted node from another node. */
@NullMarked
package dev.flushpoint.agent.fault.witness;

import org.jspecify.annotations.NullMarked;
