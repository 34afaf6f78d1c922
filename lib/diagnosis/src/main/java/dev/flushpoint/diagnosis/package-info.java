/** Runs the checks of a ServiceDiagnosis on what the caller has read. Nothing here calls the API server. */
@NullMarked
package dev.flushpoint.diagnosis;

import org.jspecify.annotations.NullMarked;
