/** The kubectl plugin's entry point. Dependencies run from here through kind, command and view to base. */
@NullMarked
package dev.flushpoint.cli;

import org.jspecify.annotations.NullMarked;
