/** Reconciles NodeRuns: creates the objects that a run needs, and ends a run whose agent does not respond. */
@NullMarked
package dev.flushpoint.operator.run;

import org.jspecify.annotations.NullMarked;
