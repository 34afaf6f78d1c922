/** The journal of the fault that is in place, and everything that ends a fault from it after a crash. */
@NullMarked
package dev.flushpoint.agent.experiment.journal;

import org.jspecify.annotations.NullMarked;
