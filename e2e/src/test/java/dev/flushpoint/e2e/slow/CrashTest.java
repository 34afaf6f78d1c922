package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.flush.RecoveryTrigger;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.TestApp;
import dev.flushpoint.e2e.lab.Watch;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The agent and the operator die in each phase of each kind of fault. */
@ExtendWith({CleanNodes.class, TestApp.class})
class CrashTest {
    @ParameterizedTest
    @CsvSource({
        "worker-iptables, Rules,      Created,   AGENT_KILLED",
        "worker-iptables, Pressure,   Created,   AGENT_KILLED",
        "worker-nftables, Pressure,   Baseline,  AGENT_KILLED",
        "worker-iptables, Pressure,   Injected,  AGENT_KILLED",
        "worker-nftables, Everything, Restoring, AGENT_KILLED",
        "worker-nftables, Hooks,      Baseline,  AGENT_KILLED_WITH_THE_API_DOWN",
        "worker-nftables, Pressure,   Restoring, AGENT_KILLED_WITH_THE_API_DOWN",
        "worker-iptables, Pressure,   Injected,  AGENT_KILLED_WITH_THE_API_DOWN",
        "worker-nftables, Rules,      Restoring, AGENT_KILLED_WITH_THE_API_DOWN",
        "worker-iptables, Pressure,   Injected,  JOURNAL_TORN",
        "worker-iptables, Hooks,      Injected,  AGENT_FROZEN",
        "worker-nftables, Rules,      Injected,  AGENT_POD_DELETED",
        "worker-iptables, Pressure,   Injected,  AGENT_POD_DELETED",
        "worker-nftables, Pressure,   Injected,  AGENT_GONE_FOR_GOOD",
        "worker-iptables, Pause,      Injected,  AGENT_KILLED",
        "worker-nftables, Pause,      Injected,  AGENT_GONE_FOR_GOOD",
        "worker-nftables, Pause,      Injected,  AGENT_FROZEN",
        "worker-nftables, Pause,      Baseline,  OPERATOR_KILLED",
        "worker-iptables, Evict,      Injected,  AGENT_KILLED",
        "worker-nftables, Evict,      Baseline,  OPERATOR_KILLED",
        "worker-iptables, Service,    Created,   OPERATOR_KILLED",
        "worker-nftables, Pressure,   Baseline,  OPERATOR_LOSES_ITS_LEASE",
        "worker-iptables, Hooks,      Injected,  OPERATOR_KILLED",
        "worker-iptables, Service,    Created,   OPERATOR_LOSES_ITS_LEASE",
        "worker-nftables, Rules,      Restoring, OPERATOR_LOSES_ITS_LEASE",
        "worker-iptables, Pressure,   Restoring, OPERATOR_KILLED"
    })
    void theInvariantsHold(String node, CrashCase.Fault fault, CrashCase.Moment moment, CrashAction action)
            throws Exception {
        // A fill takes most of a second.
        new CrashCase(node, fault, moment, moment == CrashCase.Moment.Injected ? 1_000 : 0, action).check();
    }

    @ParameterizedTest
    @CsvSource({
        "worker-nftables, HoldLock,   Injected,  AGENT_KILLED",
        "worker-nftables, HoldLock,   Injected,  AGENT_FROZEN",
        "worker-nftables, HoldLock,   Injected,  AGENT_GONE_FOR_GOOD",
        "worker-nftables, HoldLock,   Injected,  JOURNAL_TORN",
        "worker-iptables, Churn,      Injected,  OPERATOR_KILLED",
        "worker-nftables, Churn,      Baseline,  OPERATOR_LOSES_ITS_LEASE",
        "worker-nftables, Churn,      Injected,  AGENT_KILLED",
        "worker-iptables, Churn,      Baseline,  ABORTED"
    })
    void noLockAndNoScratchServiceIsLeft(
            String node, CrashCase.Fault fault, CrashCase.Moment moment, CrashAction action) throws Exception {
        theInvariantsHold(node, fault, moment, action);
    }

    @ParameterizedTest
    @Tag("gate")
    @CsvSource({"worker-iptables, AGENT_KILLED_WITH_THE_API_DOWN", "worker-nftables, OPERATOR_LOSES_ITS_LEASE"})
    void theInvariantsHoldDuringAFlush(String node, CrashAction action) throws Exception {
        theInvariantsHold(node, CrashCase.Fault.Rules, CrashCase.Moment.Injected, action);
    }

    @Test
    @Tag("gate")
    void theSwitchRestoresAnNftablesNodeWhoseAgentCannotStart() throws Exception {
        assertTheSwitchRestores(Lab.NFTABLES);
    }

    @Test
    void theSwitchRestoresAnIptablesNodeWhoseAgentCannotStart() throws Exception {
        assertTheSwitchRestores(Lab.IPTABLES);
    }

    private static void assertTheSwitchRestores(String node) throws Exception {
        assertThat(new CrashCase(
                                node,
                                CrashCase.Fault.Rules,
                                CrashCase.Moment.Injected,
                                0,
                                CrashAction.AGENT_GONE_FOR_GOOD)
                        .check()
                        .summary())
                .contains("The dead man's switch had ended the fault", "The node is clean");
    }

    @Test
    @Tag("gate")
    void theSwitchRestoresUnderAFrozenAgentAndLogsIt() throws Exception {
        new CrashCase(Lab.NFTABLES, CrashCase.Fault.Rules, CrashCase.Moment.Injected, 0, CrashAction.AGENT_FROZEN)
                .check();
        assertThat(Lab.API.pods().resource(Lab.agent(Lab.NFTABLES)).getLog())
                .contains("switch logged", "its deadline had passed");
    }

    @Test
    void aNodeWhoseAgentIsAwayIsNotCalledHealthy() {
        Watch watch = new Watch(Lab.NFTABLES).awaitInSync();
        Runnable end = CrashAction.AGENT_GONE_FOR_GOOD.apply(new NodeBaseline(Lab.NFTABLES, null, Duration.ZERO));
        try {
            assertThat(watch.await(ConditionType.RulesInSync, "AgentAway").status())
                    .isEqualTo(Condition.Status.Unknown);
        } finally {
            end.run();
        }
        watch.awaitInSync();
    }

    @Test
    @Tag("gate")
    void aTornJournalIsReportedAndLeadsToAFullSync() throws Exception {
        ExperimentStatus<?> status = new CrashCase(
                        Lab.NFTABLES, CrashCase.Fault.Rules, CrashCase.Moment.Injected, 0, CrashAction.JOURNAL_TORN)
                .check();
        assertThat(status.summary()).contains("journal was unreadable");
        assertThat(status.condition(ConditionType.Restored).orElseThrow().message())
                .contains("after a full sync");
    }

    @Test
    void aRestartOfKubeProxyIsNamedAndDoesNotPass() {
        Flush flush = Flush.start(Lab.IPTABLES, FlushKind.Rules, Flush.LONG).awaitInjected();
        Lab.signal(Lab.IPTABLES, "KILL", Lab.KUBE_PROXY);
        assertThat(flush.awaitResult(Verdict.Inconclusive).recoveryTrigger()).isEqualTo(RecoveryTrigger.Restart);
    }
}
