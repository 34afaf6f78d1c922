/** Judges ProxyOutageExperiments. */
@NullMarked
package dev.flushpoint.operator.outage;

import org.jspecify.annotations.NullMarked;
