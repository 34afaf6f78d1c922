/** Claims this node's NodeRuns from the API server, checks them, and delivers their status. */
@NullMarked
package dev.flushpoint.agent.experiment.dispatch;

import org.jspecify.annotations.NullMarked;
