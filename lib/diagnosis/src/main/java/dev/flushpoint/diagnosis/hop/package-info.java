/** The check of each hop of a Service's path. */
@NullMarked
package dev.flushpoint.diagnosis.hop;

import org.jspecify.annotations.NullMarked;
