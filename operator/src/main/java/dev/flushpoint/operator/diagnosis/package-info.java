/** Runs ServiceDiagnoses: reads the API, asks the nodes, and walks the checks. */
@NullMarked
package dev.flushpoint.operator.diagnosis;

import org.jspecify.annotations.NullMarked;
