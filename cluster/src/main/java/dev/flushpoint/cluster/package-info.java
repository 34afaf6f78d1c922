/** Reaches the API server without the kubernetes ClusterIP, which a flush removes. */
@NullMarked
package dev.flushpoint.cluster;

import org.jspecify.annotations.NullMarked;
