package dev.flushpoint.agent.experiment.journal;

import dev.flushpoint.agent.experiment.RunStatusReporter;
import dev.flushpoint.agent.experiment.fault.FaultKinds;
import dev.flushpoint.agent.experiment.fault.Restorer;
import dev.flushpoint.agent.experiment.fault.UndoRecord;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Cleans up after an earlier agent on this node: ends its fault without the API server, then completes its run. */
public final class CrashRecovery {
    private static final Logger LOG = Logger.getLogger(CrashRecovery.class);

    private final Journal journal;
    private final MonotonicClock clock;
    private final Function<UndoRecord, Restorer> restorers;
    private @Nullable Restorer restorer;
    private Journal.@Nullable Entry entry;
    private String circumstances = "";

    public CrashRecovery(Journal journal, Function<UndoRecord, Restorer> restorers, MonotonicClock clock) {
        this.clock = clock;
        this.journal = journal;
        this.restorers = restorers;
    }

    /** Ends the fault in the journal, if there is one. A failure is left to {@link #finish}, which can report it. */
    public void endFault() {
        try {
            entry = journal.read().orElse(null);
            restorer = entry == null ? null : restorers.apply(entry.undo());
            if (entry != null && journal.switchFired(entry.uid())) {
                circumstances = " The dead man's switch had ended the fault.";
            } else if (!journal.switchLog().isEmpty()) {
                circumstances =
                        " The dead man's switch logged: " + journal.switchLog().getLast();
            }
        } catch (IOException e) {
            LOG.errorf("The journal is unreadable, so kube-proxy will be made to resync: %s", e.getMessage());
            circumstances = " Its journal was unreadable, so kube-proxy was made to write all its rules again.";
            restorer = FallbackRestorer.of(restorers);
        }
        tryToEndFault();
    }

    public void tryToEndFault() {
        try {
            if (restorer != null) {
                restorer.restore();
            }
        } catch (RuntimeException e) {
            LOG.warnf("Could not end the journal's fault yet: %s", e.getMessage());
        }
    }

    /** Verifies the node for the journal's fault, and reports to the fault's run if that run is in the list. */
    public Optional<NodeRun> finishJournal(List<NodeRun> claimed, Function<NodeRun, RunStatusReporter> reporters) {
        Journal.Entry known = entry;
        Optional<NodeRun> run = claimed.stream()
                .filter(each -> known == null || each.getMetadata().getUid().equals(known.uid()))
                .findFirst();
        if (restorer == null) {
            return Optional.empty();
        }
        finish(
                restorer,
                run.map(reporters)
                        .orElseGet(() -> new RunStatusReporter("a deleted run", NodeRunStatus.UNCLAIMED, _ -> {})));
        restorer = null;
        circumstances = "";
        return run;
    }

    /** With no journal, no fault is in place: it was never injected, was restored, or a reboot cleared it. */
    public void finishUnjournalled(RunStatusReporter report) {
        if (report.injected()) {
            finish(FallbackRestorer.of(restorers), report);
        } else {
            report.complete(restarted());
        }
    }

    private void finish(Restorer undoing, RunStatusReporter report) {
        try (undoing) {
            report.end(restarted());
            RestoreRetrier retrier = new RestoreRetrier(undoing, journal, report, clock);
            retrier.restore();
            retrier.verify();
            report.update(status -> status.in(Phase.Completed));
        }
    }

    private Termination restarted() {
        return Termination.of(
                Termination.Kind.Error,
                Reason.AgentRestarted,
                "The agent restarted during the run, so the measurement is lost." + circumstances);
    }

    /** Ends a fault whose journal is unreadable or gone, by undoing what any kind could have done. */
    private record FallbackRestorer(List<Restorer> kinds) implements Restorer {
        static FallbackRestorer of(Function<UndoRecord, Restorer> restorers) {
            return new FallbackRestorer(FaultKinds.ALL.stream()
                    .flatMap(kind -> kind.undoWithoutJournal().stream())
                    .map(restorers)
                    .toList());
        }

        @Override
        public void restore() {
            kinds.forEach(Restorer::restore);
        }

        @Override
        public String verify(Consumer<String> progress) {
            return kinds.stream()
                    .map(kind -> kind.verify(progress))
                    .filter(seen -> !seen.isEmpty())
                    .collect(Collectors.joining(" "));
        }

        @Override
        public void close() {
            kinds.forEach(Restorer::close);
        }
    }
}
