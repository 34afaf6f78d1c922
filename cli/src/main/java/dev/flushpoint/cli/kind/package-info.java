/** The subcommands that create one kind of experiment from flags. */
@NullMarked
package dev.flushpoint.cli.kind;

import org.jspecify.annotations.NullMarked;
