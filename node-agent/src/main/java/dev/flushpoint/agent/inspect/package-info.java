/** Answers a diagnosis's questions. It changes nothing. */
@NullMarked
package dev.flushpoint.agent.inspect;

import org.jspecify.annotations.NullMarked;
