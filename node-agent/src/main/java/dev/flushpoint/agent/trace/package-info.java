/** Follows a failed probe through this node and its pods, and works out what stopped it. */
@NullMarked
package dev.flushpoint.agent.trace;

import org.jspecify.annotations.NullMarked;
