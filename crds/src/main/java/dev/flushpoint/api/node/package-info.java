/** NodeDataplane: what a node's agent sees of its rules, its kube-proxy and its conntrack table. */
@NullMarked
package dev.flushpoint.api.node;

import org.jspecify.annotations.NullMarked;
