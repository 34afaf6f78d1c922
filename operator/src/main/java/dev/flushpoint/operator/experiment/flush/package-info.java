/** What is special to RuleFlushExperiment: its order, and its verdict. */
@NullMarked
package dev.flushpoint.operator.experiment.flush;

import org.jspecify.annotations.NullMarked;
