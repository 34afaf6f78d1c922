/** The operator's side of ConntrackPressures, which fill a node's conntrack table. */
@NullMarked
package dev.flushpoint.operator.kind.pressure;

import org.jspecify.annotations.NullMarked;
