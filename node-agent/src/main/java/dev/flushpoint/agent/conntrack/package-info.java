/** Reports how full the conntrack table is, and what fills it. */
@NullMarked
package dev.flushpoint.agent.conntrack;

import org.jspecify.annotations.NullMarked;
