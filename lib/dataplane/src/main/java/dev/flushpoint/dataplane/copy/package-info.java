/**
 * A current copy of kube-proxy's rules, for the modes that keep them in nftables. It is in the kernel's own format, so
 * that lost rules can be put back without a dump and without a tool.
 */
@NullMarked
package dev.flushpoint.dataplane.copy;

import org.jspecify.annotations.NullMarked;
