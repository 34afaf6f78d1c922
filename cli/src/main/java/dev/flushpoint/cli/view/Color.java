package dev.flushpoint.cli.view;

import dev.flushpoint.cli.base.ExitCode;

/** The ANSI colours and styles that the plugin uses. */
public enum Color {
    RED(31),
    GREEN(32),
    YELLOW(33),
    FAINT(2),
    BOLD(1);

    final int code;

    Color(int code) {
        this.code = code;
    }

    public static Color of(ExitCode exit) {
        return exit == ExitCode.GOOD ? GREEN : exit == ExitCode.FAILED ? RED : YELLOW;
    }
}
