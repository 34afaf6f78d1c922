/** The two small programs that share the agent's image. */
@NullMarked
package dev.flushpoint.echo;

import org.jspecify.annotations.NullMarked;
