/** One model of the Service rules for every mode: read them, remove them, put them back. */
@NullMarked
package dev.flushpoint.dataplane.rules;

import org.jspecify.annotations.NullMarked;
