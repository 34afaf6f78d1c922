/** The automatic repair of a real loss of rules. */
@NullMarked
package dev.flushpoint.agent.repair;

import org.jspecify.annotations.NullMarked;
