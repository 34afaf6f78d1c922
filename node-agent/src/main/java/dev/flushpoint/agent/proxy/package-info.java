/** Finds the running kube-proxy, and predicts how it heals. */
@NullMarked
package dev.flushpoint.agent.proxy;

import org.jspecify.annotations.NullMarked;
