/** One model of the Service rules for every proxy mode: reading, flushing and restoring them. */
@NullMarked
package dev.flushpoint.dataplane.rules;

import org.jspecify.annotations.NullMarked;
