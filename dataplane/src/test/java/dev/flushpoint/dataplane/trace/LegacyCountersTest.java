package dev.flushpoint.dataplane.trace;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Frontend;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LegacyCountersTest {
    private static final Tuple FLOW =
            new Tuple(Tuple.TCP, Frontend.backend("10.0.1.5:40000"), Frontend.backend("10.0.2.5:8080"));

    /** Every counter that is written N has risen. */
    private static List<String> matches(String rules) {
        String dump = "*filter\n:FORWARD DROP [N:0]\n:SUB - [0:0]\n" + rules + "\nCOMMIT\n";
        return new LegacyCounters(IpFamily.IPv4, dump.replace("[N", "[8"))
                        .matchesSince(
                                new LegacyCounters(IpFamily.IPv4, dump.replace("[N", "[7")),
                                Hook.forward,
                                List.of(FLOW))
                        .stream()
                        .map(match -> match.rule().chain() + " " + match.rule().text())
                        .toList();
    }

    @Test
    void rulesComeInThePacketsOrderAndThePolicyLast() {
        assertThat(
                        matches(
                                "[N:0] -A FORWARD -j SUB\n[N:0] -A FORWARD -j LOG\n[3:0] -A SUB -j REJECT\n[N:0] -A SUB -j DROP\n[N:0] -A INPUT -j DROP"))
                .containsExactly("FORWARD -j SUB", "SUB -j DROP", "FORWARD -j LOG", "FORWARD null");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "-s 10.0.1.0/24 -d 10.0.2.5/32 -p tcp -m tcp --dport 8000:9000 | true",
                "-p tcp -m multiport --dports 80,8080 | true",
                "! -d 10.9.0.0/16 -m comment --comment \"-p udp\" | true",
                "-m set --match-set pods src | true",
                "-p udp | false",
                "! -s 10.0.0.0/8 | false",
                "-p tcp -m tcp --sport 8080 | false"
            })
    void aCounterThatOtherTrafficRaisedIsNotTakenForTheProbes(String match, boolean possible) {
        assertThat(matches("[N:0] -A FORWARD " + match + " -j DROP")).hasSize(possible ? 2 : 1);
    }

    @Test
    void aCommentIsOneWordAndNoTarget() {
        FoundRule rule = FoundRule.iptables(
                "iptables-nft", "filter", "FORWARD", "-m comment --comment \"no \\\"DROP\\\" here\" -j ACCEPT");

        assertThat(rule.removal()).endsWith("--comment", "no \"DROP\" here", "-j", "ACCEPT");
        assertThat(rule.has("DROP")).isFalse();
    }
}
