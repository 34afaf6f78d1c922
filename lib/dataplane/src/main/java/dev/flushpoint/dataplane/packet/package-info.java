/** Test packets that can be recognised anywhere on their path, and that hand no data to an application. */
@NullMarked
package dev.flushpoint.dataplane.packet;

import org.jspecify.annotations.NullMarked;
