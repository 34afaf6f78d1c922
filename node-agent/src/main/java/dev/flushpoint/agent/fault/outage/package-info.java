/** The fault of a ProxyOutageExperiment. */
@NullMarked
package dev.flushpoint.agent.fault.outage;

import org.jspecify.annotations.NullMarked;
