/** The subcommands that apply to every kind, and the base classes of all subcommands. */
@NullMarked
package dev.flushpoint.cli.command;

import org.jspecify.annotations.NullMarked;
