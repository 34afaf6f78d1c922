/** NodeRun: the order for one node, and what the agent measured. */
@NullMarked
package dev.flushpoint.api.run;

import org.jspecify.annotations.NullMarked;
