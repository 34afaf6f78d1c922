/** Plans and reconciles experiments of every kind. The kinds plug in through ExperimentKind. */
@NullMarked
package dev.flushpoint.operator.experiment;

import org.jspecify.annotations.NullMarked;
