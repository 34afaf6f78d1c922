/** ConntrackPressure, and its part of a NodeRun. */
@NullMarked
package dev.flushpoint.api.pressure;

import org.jspecify.annotations.NullMarked;
