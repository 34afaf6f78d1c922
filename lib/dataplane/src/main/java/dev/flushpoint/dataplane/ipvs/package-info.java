/** kube-proxy's IPVS mode: virtual servers, ipsets, the dummy interface's addresses, and some iptables. */
@NullMarked
package dev.flushpoint.dataplane.ipvs;

import org.jspecify.annotations.NullMarked;
