/** The agent's main loop, which takes this node's NodeRuns one at a time. */
@NullMarked
package dev.flushpoint.agent.run;

import org.jspecify.annotations.NullMarked;
