package dev.flushpoint.agent.trace;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.primitives.Bytes;
import dev.flushpoint.api.Text;
import java.util.List;

/** Writes a command so that it can be pasted into a shell, whatever a rule's comment or an interface's name holds. */
final class ShellWords {
    private ShellWords() {}

    static String join(List<String> words) {
        return words.stream().map(ShellWords::quote).collect(joining(" "));
    }

    /** A backtick would end the command's code span in a message, so it is escaped like what cannot be printed. */
    private static String quote(String word) {
        if (word.matches("[\\w@%+=:,./-]+")) {
            return word;
        }
        if (Text.printable(word).equals(word) && !word.contains("`")) {
            return "'" + word.replace("'", "'\\''") + "'";
        }
        return Bytes.asList(word.getBytes(UTF_8)).stream()
                .map(each -> each >= ' ' && each <= '~' && "`'\\".indexOf(each) < 0
                        ? Character.toString(each)
                        : "\\%03o".formatted(each))
                .collect(joining("", "$'", "'"));
    }
}
