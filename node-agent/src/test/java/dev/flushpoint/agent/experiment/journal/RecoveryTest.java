package dev.flushpoint.agent.experiment.journal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.agent.FakeClock;
import dev.flushpoint.agent.experiment.RunStatusReporter;
import dev.flushpoint.agent.experiment.fault.Restorer;
import dev.flushpoint.agent.experiment.fault.UndoRecord;
import dev.flushpoint.agent.experiment.fault.pressure.PressureUndo;
import dev.flushpoint.agent.proxy.ApiUnreachable;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.dataplane.rules.KernelLock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What ends a fault when the restore fails, or the agent has died. */
class RecoveryTest {
    @TempDir
    Path folder;

    private final FakeClock clock = new FakeClock();
    private final ScriptedRestorer restorer = new ScriptedRestorer(new ArrayList<>());
    private final List<UndoRecord> undone = new ArrayList<>();
    private final List<NodeRunStatus> published = new ArrayList<>();
    private final RunStatusReporter report = new RunStatusReporter("run", NodeRunStatus.UNCLAIMED, published::add);
    private boolean agentAlive = true;
    private Journal journal;

    @BeforeEach
    void writeAJournal() {
        journal = new Journal(folder);
        journal.write(new Journal.Entry(
                1, "run", "uid", clock.now() + Duration.ofSeconds(10).toNanos(), new PressureUndo(7)));
    }

    private Restorer restorerOf(UndoRecord undo) {
        undone.add(undo);
        return restorer;
    }

    private List<String> restoredReasons() {
        return published.stream()
                .flatMap(status -> status.condition(ConditionType.Restored).stream())
                .map(Condition::reason)
                .distinct()
                .toList();
    }

    @Test
    void theJournalStaysUntilTheNodeIsVerified() {
        restorer.restoreFailures = 2;
        RestoreRetrier retrier = new RestoreRetrier(restorer, journal, report, clock);
        retrier.restore();
        assertThat(restorer.calls).hasSize(3);
        assertThat(journal.version()).isPresent();
        retrier.verify();
        assertThat(journal.version()).isEmpty();
        assertThat(restoredReasons()).containsExactly("RestoreFailed", "Verifying", "Verified");
        assertThat(report.status().ending()).isNull();
    }

    @Test
    void aRestoreThatKeepsFailingEndsTheRunAsAnErrorAndGoesOn() {
        restorer.restoreFailures = 20;
        new RestoreRetrier(restorer, journal, report, clock).restore();
        assertThat(report.status().ending().reason()).isEqualTo("RestoreFailed");
        assertThat(report.status().settled()).isFalse();
        assertThat(restorer.calls).hasSize(21);
    }

    @Test
    void aNodeThatCannotBeCheckedIsUnknownAndNotFailed() {
        restorer.verifyFailures = 20;
        restorer.failure = new ApiUnreachable("list", new IOException());
        new RestoreRetrier(restorer, journal, report, clock).verify();
        assertThat(restoredReasons()).containsExactly("ApiUnreachable", "Verified");
    }

    private CrashRecovery restartedAgent() {
        CrashRecovery recovery = new CrashRecovery(journal, this::restorerOf, clock);
        recovery.endFault();
        return recovery;
    }

    private static List<NodeRun> claimed() {
        NodeRun run = new NodeRun();
        run.getMetadata().setUid("uid");
        return List.of(run);
    }

    @Test
    void aRestartedAgentEndsTheFaultBeforeItHasAnApi() {
        CrashRecovery recovery = restartedAgent();
        assertThat(undone).containsExactly(new PressureUndo(7));
        assertThat(restorer.calls).containsExactly("restore");
        assertThat(recovery.finishJournal(claimed(), _ -> report)).isPresent();
        assertThat(report.status().ending().reason()).isEqualTo("AgentRestarted");
        assertThat(report.status().settled()).isTrue();
    }

    @Test
    void aTornJournalUndoesEveryKind() throws IOException {
        Files.writeString(folder.resolve("journal.json"), "{\"format\":1,");
        restartedAgent().finishJournal(claimed(), _ -> report);
        assertThat(undone).hasSize(3);
        assertThat(report.status().ending().message()).contains("journal was unreadable");
        assertThat(report.status().settled()).isTrue();
    }

    @Test
    void aRunThatInjectedAndHasNoJournalIsStillVerified() {
        journal.clear();
        report.set(ConditionType.Restored, Condition.Status.False, Reason.FaultInjected, "");
        restartedAgent().finishUnjournalled(report);
        assertThat(restorer.calls).contains("verify");
    }

    private DeadMansSwitchMain deadMansSwitch(String uid) {
        return new DeadMansSwitchMain(
                journal, this::restorerOf, new KernelLock(folder, clock), () -> agentAlive, uid, clock);
    }

    @Test
    void theSwitchWaitsForTheDeadlineWhileTheAgentLives() {
        DeadMansSwitchMain watcher = deadMansSwitch("uid");
        clock.sleep(Duration.ofSeconds(10));
        watcher.runOnce();
        assertThat(restorer.calls).isEmpty();
        clock.sleep(Duration.ofSeconds(1));
        watcher.runOnce();
        watcher.runOnce();
        assertThat(restorer.calls).containsExactly("restore");
        assertThat(journal.switchFired("uid")).isTrue();
    }

    @Test
    void theSwitchActsAtOnceWhenTheAgentDiesAndAgainAtTheDeadline() {
        DeadMansSwitchMain watcher = deadMansSwitch("uid");
        agentAlive = false;
        assertThat(watcher.runOnce()).isTrue();
        assertThat(restorer.calls).hasSize(1);
        clock.sleep(Duration.ofSeconds(10));
        assertThat(watcher.runOnce()).isFalse();
        assertThat(restorer.calls).hasSize(2);
    }

    @Test
    void theSwitchLogsAFailureOnceAndTriesAgain() {
        DeadMansSwitchMain watcher = deadMansSwitch("uid");
        agentAlive = false;
        restorer.restoreFailures = 2;
        IntStream.range(0, 3).forEach(_ -> watcher.runOnce());
        assertThat(journal.switchLog())
                .satisfiesExactly(
                        line -> assertThat(line).contains("xtables lock"),
                        line -> assertThat(line).contains("the agent had died"));
    }

    @Test
    void theSwitchKeepsItsCopyOfAJournalThatIsTornLater() throws IOException {
        DeadMansSwitchMain watcher = deadMansSwitch("uid");
        watcher.runOnce();
        Files.writeString(folder.resolve("journal.json"), "{");
        agentAlive = false;
        watcher.runOnce();
        assertThat(undone).containsExactly(new PressureUndo(7));
    }

    @Test
    void theSwitchKeepsItsCopyOfAJournalThatIsCutAfterItsDeadline() throws IOException {
        DeadMansSwitchMain watcher = deadMansSwitch("uid");
        watcher.runOnce();
        String whole = Files.readString(folder.resolve("journal.json"));
        Files.writeString(folder.resolve("journal.json"), whole.substring(0, whole.length() - 3));
        Files.setLastModifiedTime(folder.resolve("journal.json"), FileTime.fromMillis(0));
        agentAlive = false;
        watcher.runOnce();
        assertThat(undone).containsExactly(new PressureUndo(7));
    }

    @Test
    void theSwitchLeavesAnotherRunsJournalAlone() {
        agentAlive = false;
        assertThat(deadMansSwitch("other").runOnce()).isFalse();
        assertThat(restorer.calls).isEmpty();
    }
}
