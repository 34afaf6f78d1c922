package dev.flushpoint.e2e.lab;

import static org.assertj.core.api.Assertions.assertThat;

/** Runs the kubectl plugin, and checks its exit code and that its output has no colour codes or stack trace. */
public final class Plugin {
    private Plugin() {}

    public static String exits(int code, String line) {
        return exits(code, "", line.split(" "));
    }

    public static String exits(int code, String input, String... words) {
        Command run = Lab.plugin(input, words);
        assertThat(run.exitCode()).as(run.output()).isEqualTo(code);
        assertThat(run.output()).doesNotContain("\033", "\tat ");
        return run.output();
    }
}
