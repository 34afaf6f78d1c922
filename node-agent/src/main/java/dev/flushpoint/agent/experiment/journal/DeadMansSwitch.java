package dev.flushpoint.agent.experiment.journal;

import com.google.common.base.Ascii;
import dev.flushpoint.agent.AgentConfig;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.experiment.JavaCommand;
import dev.flushpoint.api.Reason;
import dev.flushpoint.dataplane.linux.DetachedProcess;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.SystemException;
import java.time.Duration;

/** Starts {@link DeadMansSwitchMain} for one run: the process that ends a fault if the agent cannot. */
public final class DeadMansSwitch implements AutoCloseable {
    private static final Duration TIMEOUT = Duration.ofMinutes(1);

    private final DetachedProcess process;
    private final MonotonicClock clock;

    /** Starts the process, which gets ready while the probe pod starts. */
    public DeadMansSwitch(AgentConfig config, String runUid, MonotonicClock clock) {
        this.clock = clock;

        try {
            process = new DetachedProcess(JavaCommand.of(
                    DeadMansSwitchMain.class,
                    config.stateDir().toString(),
                    Integer.toString(config.proxyMetricsPort()),
                    Long.toString(ProcessHandle.current().pid()),
                    runUid));
        } catch (SystemException e) {
            throw unarmed(String.valueOf(e.getMessage()));
        }
    }

    /** @throws Refusal unless the process is running and ready */
    public void requireArmed(Runnable meanwhile) {
        clock.until(TIMEOUT, () -> {
            meanwhile.run();
            return !process.alive() || process.output().contains(DeadMansSwitchMain.ARMED);
        });
        String said = process.output();
        if (!process.alive() || !said.contains(DeadMansSwitchMain.ARMED)) {
            throw unarmed("its process %s: '%s'"
                    .formatted(
                            process.alive() ? "did not get ready" : "ended", Ascii.truncate(said.strip(), 300, "...")));
        }
    }

    private static Refusal unarmed(String why) {
        return new Refusal(
                Reason.SwitchNotArmed,
                "The dead man's switch could not be armed (%s), and no fault is injected without it. Check that the agent is privileged and has the host's PIDs, and that no security agent on the node ends its child processes."
                        .formatted(why));
    }

    @Override
    public void close() {
        process.close();
    }
}
