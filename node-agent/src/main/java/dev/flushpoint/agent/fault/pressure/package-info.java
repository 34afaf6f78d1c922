/** Conntrack pressure. */
@NullMarked
package dev.flushpoint.agent.fault.pressure;

import org.jspecify.annotations.NullMarked;
