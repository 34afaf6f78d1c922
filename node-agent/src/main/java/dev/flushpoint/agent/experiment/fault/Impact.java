package dev.flushpoint.agent.experiment.fault;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.run.Exposure.Blocks;
import java.time.Duration;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What one trial of a fault can do to the node's other programs.
 *
 * @param length the longest that it blocks them, without the time to restore; zero if it is not expected to
 * @param shortest the least length that the spec can ask for
 * @param shorten says how to ask for a shorter length, as in "set spec.duration to 5s (--duration 5s)"
 * @param proxyContainer the id of kube-proxy's container, if the fault stops it
 * @param deletesProxyTables whether kube-proxy is left with no nftables table in any family
 */
public record Impact(
        Blocks blocks,
        Duration length,
        Duration shortest,
        Function<Duration, String> shorten,
        @Nullable String proxyContainer,
        boolean deletesProxyTables) {
    public static final Impact NONE = new Impact(Blocks.Nothing, Duration.ZERO, Duration.ZERO, _ -> "", null, false);

    /** For a kind whose length is its {@code spec.duration}. */
    public static String setDuration(Duration safe) {
        return "set spec.duration to %1$s (--duration %1$s)".formatted(Durations.format(safe));
    }
}
