/** The one lifecycle that serves every fault, and those of a witness and an observer. */
@NullMarked
package dev.flushpoint.agent.run.trial;

import org.jspecify.annotations.NullMarked;
