/** Looks after each NodeRun: its probe pod, its Events, and an agent that does not answer. */
@NullMarked
package dev.flushpoint.operator.run;

import org.jspecify.annotations.NullMarked;
