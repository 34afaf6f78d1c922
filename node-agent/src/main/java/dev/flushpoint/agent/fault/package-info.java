/** What the lifecycle needs from a kind of fault. */
@NullMarked
package dev.flushpoint.agent.fault;

import org.jspecify.annotations.NullMarked;
