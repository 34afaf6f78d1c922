/** kube-proxy's IPVS mode: virtual servers, ipsets, the dummy interface's addresses, and some iptables. */
@NullMarked
package dev.flushpoint.agent.dataplane.ipvs;

import org.jspecify.annotations.NullMarked;
