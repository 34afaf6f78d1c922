/** Plans the probes and the trace, and reads their results. */
@NullMarked
package dev.flushpoint.diagnosis.probe;

import org.jspecify.annotations.NullMarked;
