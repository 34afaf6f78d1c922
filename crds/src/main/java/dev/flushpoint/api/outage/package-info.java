/** ProxyOutageExperiment: kube-proxy is paused or killed. */
@NullMarked
package dev.flushpoint.api.outage;

import org.jspecify.annotations.NullMarked;
