/** RuleFlushExperiment, and its part of a NodeRun. */
@NullMarked
package dev.flushpoint.api.flush;

import org.jspecify.annotations.NullMarked;
