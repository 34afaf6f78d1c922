/** What would happen if this node's data plane broke? Takes a NodeRun through its fault, and restores the node. */
@NullMarked
package dev.flushpoint.agent.experiment;

import org.jspecify.annotations.NullMarked;
