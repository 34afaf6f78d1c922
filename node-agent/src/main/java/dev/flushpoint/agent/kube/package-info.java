/** Reads Services and EndpointSlices, and writes the node's NodeDataplane and NodeInspections. */
@NullMarked
package dev.flushpoint.agent.kube;

import org.jspecify.annotations.NullMarked;
