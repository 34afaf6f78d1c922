package dev.flushpoint.agent.trace;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class ShellWordsTest {
    @Test
    void aRulesCommentStaysText() {
        assertThat(ShellWords.join(List.of("iptables", "-d", "10.0.0.0/8", "!", "it's `x` $(y)\nz", "")))
                .isEqualTo("iptables -d 10.0.0.0/8 '!' 'it'\\''s `x` $(y) z' ''");
    }
}
