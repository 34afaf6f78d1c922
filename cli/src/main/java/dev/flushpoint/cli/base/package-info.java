/** What all subcommands share: exit codes, errors, and reading files and Flushpoint's resources. */
@NullMarked
package dev.flushpoint.cli.base;

import org.jspecify.annotations.NullMarked;
