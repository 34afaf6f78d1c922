package dev.flushpoint.agent.run.journal;

import dev.flushpoint.agent.Poll;
import dev.flushpoint.agent.dataplane.KernelLock;
import dev.flushpoint.agent.fault.Restorer;
import dev.flushpoint.agent.linux.DetachedProcess;
import dev.flushpoint.agent.linux.HostProcess;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.repair.ClusterApi;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/**
 * The dead man's switch: a process of its own, in the host's cgroups. It replays one run's journal when the agent has
 * died, and just after the deadline. It never calls the API server; reading the node back is left to the next agent.
 */
public final class DeadMansSwitchMain {
    static final String ARMED = "armed";

    private static final Duration TICK = Duration.ofMillis(100);

    /** Lets a living agent go first, and a dead one's last tool be killed. */
    private static final Duration GRACE = Duration.ofSeconds(1);

    /** By then any kube-proxy that was away has come back and written its own rules, or never will. */
    private static final Duration GIVE_UP = Duration.ofHours(1);

    private final Journal journal;
    private final ProxyFinder finder;
    private final HostProcess agent;
    private final String runUid;
    private Optional<String> version = Optional.empty();
    private Optional<Journal.Unparsed> entry = Optional.empty();
    private boolean replayedEarly;
    private boolean replayedLate;
    private String lastFailure = "";

    private DeadMansSwitchMain(Journal journal, ProxyFinder finder, HostProcess agent, String runUid) {
        this.journal = journal;
        this.finder = finder;
        this.agent = agent;
        this.runUid = runUid;
    }

    /** Takes the journal's folder, kube-proxy's metrics port, the agent's process id and the run's UID. */
    public static void main(String[] arguments) throws IOException {
        DetachedProcess.leaveSession();
        // The container's files may be removed later. Looking for what no jar has opens them all now.
        ClassLoader.getSystemResource("flushpoint/absent");
        DeadMansSwitchMain standby = new DeadMansSwitchMain(
                new Journal(Path.of(arguments[0])),
                new ProxyFinder(
                        Integer.parseInt(arguments[1]), Optional.empty(), new KernelLock(Path.of(arguments[0]))),
                HostProcess.of(Integer.parseInt(arguments[2])).orElseThrow(),
                arguments[3]);
        System.out.println(ARMED);
        while (standby.watch()) {
            Poll.sleep(TICK);
        }
    }

    /** False once nothing is left to do. */
    private boolean watch() {
        // Asked first: an agent that is dead now cannot write a journal after this reading of it.
        boolean orphaned = !agent.alive();
        refresh();
        if (entry.isEmpty()) {
            return !orphaned;
        }
        Duration overdue = Poll.since(entry.get().deadlineNanos());
        if (overdue.compareTo(GRACE) >= 0 && !replayedLate) {
            replayedLate = replay();
        } else if (orphaned && !replayedEarly && !replayedLate) {
            // Guard Services and aborts went with the agent, so the fault does not wait for its deadline.
            Poll.sleep(GRACE);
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
                // A trial's journal is written once, so this is damage.
                return;
            }
            entry = found;
            replayedEarly = false;
            replayedLate = false;
        } catch (IOException damaged) {
            // The copy that was read before the damage still serves.
        }
    }

    private boolean replay() {
        try {
            finder.lock().whileHeld(() -> {
                refresh();
                entry.ifPresent(this::putBack);
            });
            return true;
        } catch (RuntimeException | LinkageError | OutOfMemoryError e) {
            String failure = "Could not end the fault, and will try again: " + e;
            if (!failure.equals(lastFailure)) {
                journal.logForSwitch(failure);
            }
            lastFailure = failure;
            Poll.sleep(GRACE);
            return false;
        }
    }

    private void putBack(Journal.Unparsed current) {
        try (Restorer restorer = current.parse().undo().restorer(finder, ClusterApi.OUT_OF_REACH)) {
            restorer.putBack();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        journal.noteSwitch(runUid);
        journal.logForSwitch(
                "Ended the fault, because " + (agent.alive() ? "its deadline had passed." : "the agent had died."));
    }
}
