package dev.flushpoint.dataplane.trace;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.kernel.TestNamespace;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Frontend;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The real iptables-legacy holds the rules and prints them. Only their counters are set by the test. */
@Tag("kernel")
@ExtendWith(TestNamespace.class)
class LegacyCountersTest {
    private static final LegacyCounters.Form PACKET = new LegacyCounters.Form(
            new Tuple(Tuple.TCP, Frontend.backend("10.0.1.5:40000"), Frontend.backend("10.0.2.5:8080")),
            "cni0",
            "eth0");

    @AfterAll
    static void clear() {
        TestNamespace.tools().run(List.of("iptables-legacy-restore"), "*filter\n:FORWARD ACCEPT [0:0]\nCOMMIT\n");
    }

    private static LegacyCounters counters(String rules, int count) {
        String table = "*filter\n:FORWARD DROP [N:0]\n:SUB - [0:0]\n" + rules + "\nCOMMIT\n";
        TestNamespace.tools().run(List.of("iptables-legacy-restore", "--counters"), table.replace("[N", "[" + count));
        return new LegacyCounters(IpFamily.IPv4, TestNamespace.tools().run("iptables-legacy-save", "-c"));
    }

    /** Every counter that is written N has risen. */
    private static List<FoundRule> matches(String rules) {
        LegacyCounters before = counters(rules, 7);
        return counters(rules, 8).matchesSince(before, Hook.forward, List.of(PACKET)).stream()
                .map(LegacyCounters.Match::rule)
                .toList();
    }

    @Test
    void rulesComeInThePacketsOrderAndThePolicyLast() {
        assertThat(
                        matches(
                                "[N:0] -A FORWARD -j SUB\n[N:0] -A FORWARD -j RETURN\n[3:0] -A SUB -j REJECT\n[N:0] -A SUB -j DROP\n[N:0] -A INPUT -j DROP"))
                .extracting(rule -> rule.chain() + " " + rule.position() + " " + rule.text())
                .containsExactly("FORWARD 1 -j SUB", "SUB 2 -j DROP", "FORWARD 2 -j RETURN", "FORWARD 0 null");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "-s 10.0.1.0/24 -d 10.0.2.5/32 -p tcp -m tcp --dport 8000:9000 | true",
                "-p tcp -m multiport --dports 80,8080 | true",
                "! -d 10.9.0.0/16 -m comment --comment \"-p udp\" | true",
                "-m mark --mark 1 | true",
                "-i cni+ ! -o cni0 | true",
                "-i eth0 | false",
                "! -o eth+ | false",
                "-p udp | false",
                "! -s 10.0.0.0/8 | false",
                "-p tcp -m tcp --sport 8080 | false"
            })
    void aCounterThatOtherTrafficRaisedIsNotTakenForTheProbes(String match, boolean possible) {
        assertThat(matches("[N:0] -A FORWARD " + match + " -j DROP")).hasSize(possible ? 2 : 1);
    }

    @Test
    void aCommentIsOneWordAndNoTarget() {
        FoundRule rule = matches("[N:0] -A FORWARD -m comment --comment \"no \\\"DROP\\\" here\" -j ACCEPT")
                .getFirst();
        assertThat(rule.words()).endsWith("--comment", "no \"DROP\" here", "-j", "ACCEPT");
        assertThat(rule.has("DROP")).isFalse();
    }
}
