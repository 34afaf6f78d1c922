package dev.flushpoint.agent.trace;

import static java.util.stream.Collectors.joining;

import dev.flushpoint.api.Text;
import java.util.List;

/** Writes a command so that it can be pasted into a shell, whatever a rule's comment or an interface's name holds. */
final class ShellWords {
    private ShellWords() {}

    static String join(List<String> words) {
        return words.stream()
                .map(Text::printable)
                .map(word -> word.matches("[\\w@%+=:,./-]+") ? word : "'" + word.replace("'", "'\\''") + "'")
                .collect(joining(" "));
    }
}
