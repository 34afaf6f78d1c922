/** Puts kube-proxy's state right, after an experiment or a real loss. */
@NullMarked
package dev.flushpoint.agent.repair;

import org.jspecify.annotations.NullMarked;
