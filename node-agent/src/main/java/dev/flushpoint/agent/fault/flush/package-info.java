/** The rule flush. */
@NullMarked
package dev.flushpoint.agent.fault.flush;

import org.jspecify.annotations.NullMarked;
