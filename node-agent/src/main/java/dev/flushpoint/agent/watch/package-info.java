/** Is this node broken now, and who did it? Runs the monitors and the repair, and reports in the NodeDataplane. */
@NullMarked
package dev.flushpoint.agent.watch;

import org.jspecify.annotations.NullMarked;
