/** Checks for settings that work today and can cause an outage later. */
@NullMarked
package dev.flushpoint.diagnosis.risk;

import org.jspecify.annotations.NullMarked;
