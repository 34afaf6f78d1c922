package dev.flushpoint.e2e.lab;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A finished command. Its output holds both streams. */
public record Command(List<String> words, int exitCode, String output) {
    public static Command run(List<String> words, String input) {
        return run(words, input, Duration.ofMinutes(5));
    }

    public static Command run(List<String> words, String input, Duration timeout) {
        try {
            Process process =
                    new ProcessBuilder(words).redirectErrorStream(true).start();
            process.onExit()
                    .orTimeout(timeout.toSeconds(), TimeUnit.SECONDS)
                    .exceptionally(_ -> process.destroyForcibly());
            try (OutputStream in = process.getOutputStream()) {
                in.write(input.getBytes(UTF_8));
            }
            String output = new String(process.getInputStream().readAllBytes(), UTF_8);
            return new Command(words, process.waitFor(), output);
        } catch (IOException | InterruptedException e) {
            throw new AssertionError("Could not run " + words, e);
        }
    }

    /** Its output, once it is known to have succeeded. */
    public String ok() {
        assertThat(exitCode).as("%s, which said: %s", words, output).isZero();
        return output;
    }

    /** Runs a line as a user's shell would. It must succeed. */
    public static String paste(String line) {
        return run(List.of("bash", "-ec", line), "").ok();
    }
}
