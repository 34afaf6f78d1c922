/** Drift detection: finds where the node's rules differ from the API, and which process changed them. */
@NullMarked
package dev.flushpoint.agent.watch.drift;

import org.jspecify.annotations.NullMarked;
