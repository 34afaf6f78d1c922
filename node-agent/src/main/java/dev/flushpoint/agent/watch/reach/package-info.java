/** Probes Services from a pod on this node, and reports ServicesReachable. */
@NullMarked
package dev.flushpoint.agent.watch.reach;

import org.jspecify.annotations.NullMarked;
