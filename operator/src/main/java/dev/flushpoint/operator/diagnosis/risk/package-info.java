/** Checks for what works today and will hurt later. */
@NullMarked
package dev.flushpoint.operator.diagnosis.risk;

import org.jspecify.annotations.NullMarked;
