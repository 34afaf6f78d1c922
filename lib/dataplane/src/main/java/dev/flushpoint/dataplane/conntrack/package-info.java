/** The host's connection tracking table, through ctnetlink. */
@NullMarked
package dev.flushpoint.dataplane.conntrack;

import org.jspecify.annotations.NullMarked;
