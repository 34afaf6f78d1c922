/** The operator's side of ProxyOutageExperiments, which pause or kill kube-proxy, with their scratch Services. */
@NullMarked
package dev.flushpoint.operator.kind.outage;

import org.jspecify.annotations.NullMarked;
