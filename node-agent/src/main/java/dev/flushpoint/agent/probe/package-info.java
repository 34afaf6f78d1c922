/** Sends probes from the node or from a pod, and keeps their statistics. */
@NullMarked
package dev.flushpoint.agent.probe;

import org.jspecify.annotations.NullMarked;
