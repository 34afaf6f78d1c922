/** Open-loop probes: an attempt starts on schedule whether or not earlier ones hang, and counts at its start. */
@NullMarked
package dev.flushpoint.agent.probe;

import org.jspecify.annotations.NullMarked;
