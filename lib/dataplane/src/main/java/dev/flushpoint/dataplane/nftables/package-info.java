/** kube-proxy's nftables table. */
@NullMarked
package dev.flushpoint.dataplane.nftables;

import org.jspecify.annotations.NullMarked;
