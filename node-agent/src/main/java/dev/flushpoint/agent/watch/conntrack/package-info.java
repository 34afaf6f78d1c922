/** Reports how full the conntrack table is, and what fills it. */
@NullMarked
package dev.flushpoint.agent.watch.conntrack;

import org.jspecify.annotations.NullMarked;
