/** One check for each hop of a Service's path, and what they share. */
@NullMarked
package dev.flushpoint.diagnosis.check;

import org.jspecify.annotations.NullMarked;
