/** The running kube-proxy: finds it, checks its rules, makes it sync, and predicts when it repairs lost rules. */
@NullMarked
package dev.flushpoint.agent.proxy;

import org.jspecify.annotations.NullMarked;
