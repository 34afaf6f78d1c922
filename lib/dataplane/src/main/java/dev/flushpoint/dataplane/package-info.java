/** The code that knows every proxy mode. It picks kube-proxy's mode, and finds what other modes have left. */
@NullMarked
package dev.flushpoint.dataplane;

import org.jspecify.annotations.NullMarked;
