/** kube-proxy's nftables table. */
@NullMarked
package dev.flushpoint.agent.dataplane.nftables;

import org.jspecify.annotations.NullMarked;
