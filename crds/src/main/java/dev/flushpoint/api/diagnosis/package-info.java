/** ServiceDiagnosis, and the NodeInspections that it orders. */
@NullMarked
package dev.flushpoint.api.diagnosis;

import org.jspecify.annotations.NullMarked;
