/** The operator's side of RuleFlushExperiments, which remove kube-proxy's rules from a node. */
@NullMarked
package dev.flushpoint.operator.kind.flush;

import org.jspecify.annotations.NullMarked;
