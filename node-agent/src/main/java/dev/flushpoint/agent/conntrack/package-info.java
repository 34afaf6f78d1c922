/** The host's connection tracking table, through ctnetlink. */
@NullMarked
package dev.flushpoint.agent.conntrack;

import org.jspecify.annotations.NullMarked;
