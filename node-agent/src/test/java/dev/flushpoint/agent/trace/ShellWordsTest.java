package dev.flushpoint.agent.trace;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Text;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ShellWordsTest {
    @ParameterizedTest
    @ValueSource(strings = {"!", "", "it's $(y)", "a `b` \\c 'd'", "line\nbreak\033[2J", "caf\u00e9\u200b"})
    void aShellReadsBackTheVeryWord(String word) throws IOException {
        String command = ShellWords.join(List.of("printf", "%s", word));
        assertThat(command).doesNotContain("`").isEqualTo(Text.printable(command));
        assertThat(new ProcessBuilder("bash", "-c", command)
                        .start()
                        .getInputStream()
                        .readAllBytes())
                .isEqualTo(word.getBytes(UTF_8));
    }
}
