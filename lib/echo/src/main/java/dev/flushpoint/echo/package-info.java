/** The echo Service's backend and the probe pod's idle process. Both ship in the agent's image. */
@NullMarked
package dev.flushpoint.echo;

import org.jspecify.annotations.NullMarked;
