/** What every check is made of. */
@NullMarked
package dev.flushpoint.diagnosis.check;

import org.jspecify.annotations.NullMarked;
