/** The only code that makes foreign calls or starts processes, and never through a shell. */
@NullMarked
package dev.flushpoint.dataplane.linux;

import org.jspecify.annotations.NullMarked;
