/** Reaches the API server without the kubernetes ClusterIP, which a flush removes. */
@NullMarked
package dev.flushpoint.apiclient;

import org.jspecify.annotations.NullMarked;
