/** Reconciles NodeDataplanes, whose status the agents write. */
@NullMarked
package dev.flushpoint.operator.node;

import org.jspecify.annotations.NullMarked;
