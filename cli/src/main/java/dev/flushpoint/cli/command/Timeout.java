package dev.flushpoint.cli.command;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Durations;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;

final class Timeout {
    @Option(
            names = "--timeout",
            paramLabel = "TIME",
            converter = Parser.class,
            description =
                    "Give up on a result after this long, with exit code 3, and abort the experiment. Default: for an experiment, as long as the operator runs; otherwise 3m.")
    private @Nullable Duration timeout;

    /** Zero means "no limit", as in kubectl. */
    Duration or(Duration fallback) {
        return requireNonNullElse(timeout, fallback);
    }

    /** Reads a duration as Kubernetes writes it. */
    public static final class Parser implements CommandLine.ITypeConverter<Duration> {
        @Override
        public Duration convert(String text) {
            try {
                return text.equals("0") ? Duration.ZERO : Durations.parse(text);
            } catch (IllegalArgumentException e) {
                throw new CommandLine.TypeConversionException(e.getMessage());
            }
        }
    }
}
