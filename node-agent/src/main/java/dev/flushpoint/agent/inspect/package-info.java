/** Why do requests fail? Answers a diagnosis's NodeInspections. */
@NullMarked
package dev.flushpoint.agent.inspect;

import org.jspecify.annotations.NullMarked;
