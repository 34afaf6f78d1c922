/** The fault of a ProxyOutageExperiment. */
@NullMarked
package dev.flushpoint.agent.experiment.fault.outage;

import org.jspecify.annotations.NullMarked;
