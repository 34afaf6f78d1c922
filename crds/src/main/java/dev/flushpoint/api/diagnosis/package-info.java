/** ServiceDiagnosis, and the NodeInspections that the operator creates for a diagnosis. */
@NullMarked
package dev.flushpoint.api.diagnosis;

import org.jspecify.annotations.NullMarked;
