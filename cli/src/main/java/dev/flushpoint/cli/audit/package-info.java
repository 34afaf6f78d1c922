/** Ranks a cluster's risks, and plans the experiments that prove them. */
@NullMarked
package dev.flushpoint.cli.audit;

import org.jspecify.annotations.NullMarked;
