/** The operator's wiring and settings. */
@NullMarked
package dev.flushpoint.operator;

import org.jspecify.annotations.NullMarked;
