/** What is special to ConntrackPressure: its order, and its verdict. */
@NullMarked
package dev.flushpoint.operator.experiment.pressure;

import org.jspecify.annotations.NullMarked;
