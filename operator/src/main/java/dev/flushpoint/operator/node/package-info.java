/** Looks after NodeDataplanes, which their agents write. */
@NullMarked
package dev.flushpoint.operator.node;

import org.jspecify.annotations.NullMarked;
