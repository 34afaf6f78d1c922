package dev.flushpoint.agent.experiment.journal;

import dev.flushpoint.agent.experiment.fault.FaultKinds;
import dev.flushpoint.agent.experiment.fault.Restorer;
import dev.flushpoint.agent.experiment.fault.UndoRecord;
import dev.flushpoint.agent.proxy.ClusterApi;
import dev.flushpoint.agent.proxy.HostProxyFinder;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.dataplane.linux.DetachedProcess;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.KernelLock;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Function;

/**
 * The dead man's switch: a process of its own, in the host's cgroups. It replays one run's journal when the agent has
 * died, and just after the deadline. It never calls the API server; the next agent verifies the node.
 */
public final class DeadMansSwitchMain {
    static final String ARMED = "armed";

    private static final Duration TICK = Duration.ofMillis(100);

    /** Time for a live agent to restore first, and for a dead agent's last child process to be killed. */
    private static final Duration GRACE = Duration.ofSeconds(1);

    /** When to stop retrying. By then a missing kube-proxy has restarted and written its rules, or never will. */
    private static final Duration GIVE_UP = Duration.ofHours(1);

    private final Journal journal;
    private final Function<UndoRecord, Restorer> restorers;
    private final KernelLock lock;
    private final BooleanSupplier agentAlive;
    private final MonotonicClock clock;
    private final String runUid;
    private Optional<String> version = Optional.empty();
    private Optional<Journal.Unparsed> entry = Optional.empty();
    private boolean replayedEarly;
    private boolean replayedLate;
    private String lastFailure = "";

    DeadMansSwitchMain(
            Journal journal,
            Function<UndoRecord, Restorer> restorers,
            KernelLock lock,
            BooleanSupplier agentAlive,
            String runUid,
            MonotonicClock clock) {
        this.journal = journal;
        this.restorers = restorers;
        this.lock = lock;
        this.agentAlive = agentAlive;
        this.clock = clock;
        this.runUid = runUid;
    }

    /** Takes the journal's folder, kube-proxy's metrics port, the agent's process id and the run's UID. */
    public static void main(String[] arguments) throws IOException {
        DetachedProcess.leaveSession();
        // The container's files may be removed later, so every jar is opened and every kind is loaded now.
        ClassLoader.getSystemResource("flushpoint/absent");
        Objects.requireNonNull(FaultKinds.ALL);
        MonotonicClock clock = MonotonicClock.SYSTEM;
        Path folder = Path.of(arguments[0]);
        KernelLock lock = new KernelLock(folder, clock);
        ProxyFinder finder = new HostProxyFinder(Integer.parseInt(arguments[1]), Optional.empty(), lock, clock);
        DeadMansSwitchMain deadMansSwitch = new DeadMansSwitchMain(
                new Journal(folder),
                undo -> undo.restorer(finder, ClusterApi.OUT_OF_REACH),
                lock,
                HostProcess.of(Integer.parseInt(arguments[2])).orElseThrow()::alive,
                arguments[3],
                clock);
        System.out.println(ARMED);
        while (deadMansSwitch.runOnce()) {
            clock.sleep(TICK);
        }
    }

    /** One iteration. Returns false once nothing is left to do. */
    boolean runOnce() {
        // Check the agent first: an agent that is already dead cannot write a journal after the read below.
        boolean orphaned = !agentAlive.getAsBoolean();
        refresh();
        if (entry.isEmpty()) {
            return !orphaned;
        }
        Duration overdue = clock.since(entry.get().deadlineNanos());
        if (overdue.compareTo(GRACE) >= 0 && !replayedLate) {
            replayedLate = replay();
        } else if (orphaned && !replayedEarly && !replayedLate) {
            // Without the agent nothing checks guard Services or aborts, so end the fault before its deadline.
            clock.sleep(GRACE);
            replayedEarly = replay();
        }
        return !(orphaned && replayedLate) && overdue.compareTo(GIVE_UP) < 0;
    }

    private void refresh() {
        Optional<String> now = journal.version();
        if (now.equals(version)) {
            return;
        }
        version = now;
        try {
            Optional<Journal.Unparsed> found =
                    journal.peek().filter(read -> read.uid().equals(runUid));
            if (found.isPresent()
                    && entry.isPresent()
                    && found.get().deadlineNanos() == entry.get().deadlineNanos()) {
                // A trial's journal is written once, so this change is corruption.
                return;
            }
            entry = found;
            replayedEarly = false;
            replayedLate = false;
        } catch (IOException damaged) {
            // Keep using the copy that was read before the corruption.
        }
    }

    private boolean replay() {
        try {
            lock.whileHeld(() -> {
                refresh();
                entry.ifPresent(this::restore);
            });
            return true;
        } catch (RuntimeException | LinkageError | OutOfMemoryError e) {
            String failure = "Could not end the fault, and will try again: " + e;
            if (!failure.equals(lastFailure)) {
                journal.logForSwitch(failure);
            }
            lastFailure = failure;
            clock.sleep(GRACE);
            return false;
        }
    }

    private void restore(Journal.Unparsed current) {
        try (Restorer restorer = restorers.apply(current.parse().undo())) {
            restorer.restore();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        journal.noteSwitch(runUid);
        journal.logForSwitch("Ended the fault, because "
                + (agentAlive.getAsBoolean() ? "its deadline had passed." : "the agent had died."));
    }
}
