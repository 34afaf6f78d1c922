/** One class for each subcommand. */
@NullMarked
package dev.flushpoint.cli.command;

import org.jspecify.annotations.NullMarked;
