/** Conntrack pressure. */
@NullMarked
package dev.flushpoint.agent.experiment.fault.pressure;

import org.jspecify.annotations.NullMarked;
