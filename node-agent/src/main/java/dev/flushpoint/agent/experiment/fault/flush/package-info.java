/** The rule flush. */
@NullMarked
package dev.flushpoint.agent.experiment.fault.flush;

import org.jspecify.annotations.NullMarked;
