package dev.flushpoint.agent.watch.drift;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RuleWriteLogTest {
    /** No parent means that the writer had ended. */
    @ParameterizedTest
    @CsvSource(textBlock = """
        # command,       parent, onlyRemoves, syncDue, need
        iptables-restor,       , false,       true,    UNSETTLED
        iptables-restor,       , false,       false,   ALARM
        iptables-restor,      9, false,       true,    ALARM
        iptables-restor,       , true,        true,    REMOVAL
        firewalld,             , false,       true,    ALARM
        """)
    void onlyAWriteThatLooksLikeADueSyncCanWait(
            String command, Integer parent, boolean onlyRemoves, boolean syncDue, Need need) {
        RuleWriteLog.Write write = new RuleWriteLog.Write(0, command, 7, parent, "", "");
        assertThat(RuleWriteLog.needAfter(write, onlyRemoves, syncDue)).isEqualTo(need);
    }
}
