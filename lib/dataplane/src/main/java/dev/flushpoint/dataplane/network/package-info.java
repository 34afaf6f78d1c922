/** Reads what decides a packet's way besides the rules: links, routes, neighbours, qdiscs, sysctls and IPsec. */
@NullMarked
package dev.flushpoint.dataplane.network;

import org.jspecify.annotations.NullMarked;
