package dev.flushpoint.api;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TextTest {
    @ParameterizedTest
    @ValueSource(ints = {0x1b, '\n', '\r', 0, 0x9b, 0x202e, 0x2028, 0xfffe, 0xffff, 0xd800})
    void replacesWhatCannotBeShown(int character) {
        assertThat(Text.printable("a" + (char) character + "b")).isEqualTo("a b");
    }

    @Test
    void keepsOtherScriptsAndSymbols() {
        assertThat(Text.printable("größe 表 😀")).isEqualTo("größe 表 😀");
    }

    @Test
    void aShortenedListCountsWhatItLeavesOut() {
        assertThat(Text.some(List.of("a", "b", "c"))).isEqualTo("a, b, c");
        assertThat(Text.some(List.of("a", "b", "c", "d", "e", "f", "g", "h"))).endsWith("e, f and 2 more");
        assertThat(Text.first(2, List.of("a", "b"))).containsExactly("a", "b");
        assertThat(Text.first(1, List.of("a", "b", "c"))).containsExactly("a", "and 2 more");
    }
}
