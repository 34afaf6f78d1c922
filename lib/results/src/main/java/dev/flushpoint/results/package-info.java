/** Turns a NodeRun's measurements into a verdict and into words. Start at {@link Explanation}. */
@NullMarked
package dev.flushpoint.results;

import org.jspecify.annotations.NullMarked;
