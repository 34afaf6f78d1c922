/** When each version of kube-proxy repairs lost rules, for the agent's predictions and the plugin's audit. */
@NullMarked
package dev.flushpoint.results.healing;

import org.jspecify.annotations.NullMarked;
