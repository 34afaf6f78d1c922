/** Turns resources into text, for a terminal, a report or a pipeline. */
@NullMarked
package dev.flushpoint.cli.view;

import org.jspecify.annotations.NullMarked;
