/** The kubectl plugin's entry point, and what its commands share. */
@NullMarked
package dev.flushpoint.cli;

import org.jspecify.annotations.NullMarked;
