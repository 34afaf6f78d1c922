/** Enters a pod's network namespace, and probes from there. */
@NullMarked
package dev.flushpoint.agent.pod;

import org.jspecify.annotations.NullMarked;
