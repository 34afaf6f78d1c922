/** Small adapters to the Kubernetes client. */
@NullMarked
package dev.flushpoint.agent.kube;

import org.jspecify.annotations.NullMarked;
