/** kube-proxy's iptables rules, on either backend. */
@NullMarked
package dev.flushpoint.dataplane.iptables;

import org.jspecify.annotations.NullMarked;
