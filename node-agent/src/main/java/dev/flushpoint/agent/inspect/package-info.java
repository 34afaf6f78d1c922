/** Inspects the node for a diagnosis, and changes nothing. */
@NullMarked
package dev.flushpoint.agent.inspect;

import org.jspecify.annotations.NullMarked;
