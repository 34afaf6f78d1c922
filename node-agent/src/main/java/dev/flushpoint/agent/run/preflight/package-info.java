/** The checks that come before every kind of fault. */
@NullMarked
package dev.flushpoint.agent.run.preflight;

import org.jspecify.annotations.NullMarked;
