/** Evaluates ProxyOutageExperiments, which pause or kill kube-proxy, and creates their scratch Services. */
@NullMarked
package dev.flushpoint.operator.kind.outage;

import org.jspecify.annotations.NullMarked;
