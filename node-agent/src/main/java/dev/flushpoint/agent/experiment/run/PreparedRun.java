package dev.flushpoint.agent.experiment.run;

import dev.flushpoint.agent.experiment.fault.Task;
import dev.flushpoint.api.ProxyInfo;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What a run has once it has passed its preflight.
 *
 * @param proxy null for a witness
 * @param longestTrial includes the baseline and the verification
 * @param probes starts a trial's probes
 * @param requireSafeToInject repeats the checks that must still hold at each injection; its argument throws to cancel
 */
public record PreparedRun(
        Task task,
        @Nullable ProxyInfo proxy,
        Duration longestTrial,
        Supplier<ProbeSession> probes,
        Optional<WitnessClient> witness,
        RestartGuard restarts,
        Consumer<Runnable> requireSafeToInject,
        Runnable close) {}
