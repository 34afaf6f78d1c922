/** Judges ProxyOutageExperiments. */
@NullMarked
package dev.flushpoint.operator.experiment.outage;

import org.jspecify.annotations.NullMarked;
