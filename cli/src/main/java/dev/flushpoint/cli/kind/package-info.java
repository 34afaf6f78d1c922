/** For each kind of experiment, the subcommand that creates one from flags. */
@NullMarked
package dev.flushpoint.cli.kind;

import org.jspecify.annotations.NullMarked;
