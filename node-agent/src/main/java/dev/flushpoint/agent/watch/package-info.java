/** What the API says about Services. */
@NullMarked
package dev.flushpoint.agent.watch;

import org.jspecify.annotations.NullMarked;
