/** The cluster's Services and EndpointSlices, and the routes that they call for on this node. */
@NullMarked
package dev.flushpoint.agent.services;

import org.jspecify.annotations.NullMarked;
