/** The one reconciler that serves every kind of experiment. */
@NullMarked
package dev.flushpoint.operator.experiment;

import org.jspecify.annotations.NullMarked;
