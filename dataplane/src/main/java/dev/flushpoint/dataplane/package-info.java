/** The code that knows every proxy mode. It picks the mode that kube-proxy runs in, and finds what other modes have left. */
@NullMarked
package dev.flushpoint.dataplane;

import org.jspecify.annotations.NullMarked;
