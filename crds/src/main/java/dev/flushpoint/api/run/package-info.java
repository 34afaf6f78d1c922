/** NodeRun: one node's part of an experiment, and what the node's agent measured. */
@NullMarked
package dev.flushpoint.api.run;

import org.jspecify.annotations.NullMarked;
