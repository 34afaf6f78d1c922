/** Reconciles ServiceDiagnoses: reads the API, creates NodeInspections, and runs the checks on the results. */
@NullMarked
package dev.flushpoint.operator.diagnosis;

import org.jspecify.annotations.NullMarked;
