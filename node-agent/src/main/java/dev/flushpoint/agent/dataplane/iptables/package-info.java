/** kube-proxy's iptables rules, on either backend. */
@NullMarked
package dev.flushpoint.agent.dataplane.iptables;

import org.jspecify.annotations.NullMarked;
