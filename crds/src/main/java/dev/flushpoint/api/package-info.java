/** What every Flushpoint resource shares. Enum constants are spelt as they appear in YAML. */
@NullMarked
package dev.flushpoint.api;

import org.jspecify.annotations.NullMarked;
