/** One model of the Service rules for every mode: read them, remove them, put them back. */
@NullMarked
package dev.flushpoint.agent.dataplane;

import org.jspecify.annotations.NullMarked;
