/** Follows marked packets through netfilter, and looks up the rules that they met. */
@NullMarked
package dev.flushpoint.dataplane.trace;

import org.jspecify.annotations.NullMarked;
