package dev.flushpoint.agent.experiment.fault.outage;

import com.google.common.base.Ascii;
import dev.flushpoint.agent.experiment.JavaCommand;
import dev.flushpoint.dataplane.linux.DetachedProcess;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.linux.XtablesLock;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/**
 * The process that holds the xtables lock. Only a lock's holder can free it, so the agent must not hold it: if the
 * agent froze, nothing could. This process ends when it is killed, when the agent dies, or when its time is up.
 */
public final class LockHolder {
    private static final String HELD = "held";

    /** How long another program may keep the lock before the injection fails. */
    private static final Duration WAIT_FOR_LOCK = Duration.ofSeconds(10);

    /** The agent ends the fault on time, so the holder's own limit comes a little later. */
    private static final Duration GRACE = Duration.ofSeconds(1);

    private LockHolder() {}

    /** Returns once the lock is held. */
    static DetachedProcess start(Path lock, Duration length, MonotonicClock clock) {
        DetachedProcess holder = new DetachedProcess(JavaCommand.of(
                LockHolder.class,
                lock.toString(),
                Long.toString(length.plus(GRACE).toMillis()),
                Long.toString(ProcessHandle.current().pid())));
        clock.until(
                WAIT_FOR_LOCK.multipliedBy(2),
                () -> !holder.alive() || holder.output().contains(HELD));
        String said = holder.output();
        if (!said.contains(HELD)) {
            holder.close();
            throw new SystemException(
                    "the xtables lock could not be taken: " + Ascii.truncate(said.strip(), 300, "..."));
        }
        return holder;
    }

    /** The holders on this node. They are found by their command line, so a torn journal does not hide them. */
    static List<HostProcess> running() {
        return HostProcess.all().stream()
                .filter(process -> process.name().equals("java")
                        && process.arguments().contains(LockHolder.class.getName())
                        && process.administersHostNetwork())
                .toList();
    }

    static void killAll() {
        running().forEach(holder -> holder.signal(HostProcess.Signal.KILL));
    }

    /** Takes the lock's file, the longest hold in milliseconds, and the agent's pid. */
    public static void main(String[] arguments) {
        HostProcess agent = HostProcess.of(Integer.parseInt(arguments[2])).orElseThrow();
        MonotonicClock clock = MonotonicClock.SYSTEM;
        try (XtablesLock lock = new XtablesLock(Path.of(arguments[0]))) {
            if (clock.until(WAIT_FOR_LOCK, lock::tryLock)) {
                System.out.println(HELD);
                clock.until(Duration.ofMillis(Long.parseLong(arguments[1])), () -> !agent.alive());
            } else {
                System.out.println("another program kept it for " + WAIT_FOR_LOCK.toSeconds() + "s");
            }
        }
    }
}
