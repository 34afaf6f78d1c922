/** Writes the CRDs at build time. */
@NullMarked
package dev.flushpoint.api.schema;

import org.jspecify.annotations.NullMarked;
