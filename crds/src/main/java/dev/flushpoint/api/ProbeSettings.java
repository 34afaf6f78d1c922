package dev.flushpoint.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** How the Service is probed. */
public record ProbeSettings(
        @DurationBetween(min = "1ms", max = "1s")
        @JsonPropertyDescription("Time between attempts on each path, and so the precision. Default: 20ms.")
        @Nullable
        String interval,

        @DurationBetween(min = "10ms", max = "5s")
        @JsonPropertyDescription("When an attempt counts as lost. Default: 500ms.")
        @Nullable
        String timeout,

        @Size(max = 1024)
        @ValidationRule(
                value = "self.matches('^/[!-~]*$')",
                message = "must start with / and hold no spaces, such as /healthz")
        @JsonPropertyDescription("GET this path and expect a 2xx or 3xx status. Without it, a TCP connect.")
        @Nullable
        String httpPath) {

    public static final ProbeSettings DEFAULTS = new ProbeSettings(null, null, null);

    public Duration intervalOrDefault() {
        return Durations.parseOr(interval, Duration.ofMillis(20));
    }

    public Duration timeoutOrDefault() {
        return Durations.parseOr(timeout, Duration.ofMillis(500));
    }
}
