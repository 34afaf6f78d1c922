/** Works out where a new connection would end, by running it through kube-proxy's rules as the kernel would. */
@NullMarked
package dev.flushpoint.dataplane.evaluate;

import org.jspecify.annotations.NullMarked;
