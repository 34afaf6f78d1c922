/** What all subcommands share: the API client, exit codes, errors, and reading Flushpoint's resources. */
@NullMarked
package dev.flushpoint.cli.base;

import org.jspecify.annotations.NullMarked;
