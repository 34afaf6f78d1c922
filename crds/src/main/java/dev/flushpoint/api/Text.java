package dev.flushpoint.api;

import java.util.regex.Pattern;

/** Makes text from outside safe to show. */
public final class Text {
    /** A rule or a command in a message. As in Markdown, the span ends at a run of as many backticks as began it. */
    public static final Pattern CODE_SPAN = Pattern.compile("(?<!`)(`+)(?!`)(.+?)(?<!`)\\1(?!`)");

    private static final Pattern UNPRINTABLE =
            Pattern.compile("\\s*[\\p{Cc}\\p{Cf}\\p{Cs}\\p{Zl}\\p{Zp}\\uFFFE\\uFFFF]+\\s*");

    private Text() {}

    /**
     * Replaces with a space whatever could move a terminal's cursor, start a line in a log, or make an XML file
     * ill-formed.
     */
    public static String printable(String text) {
        return UNPRINTABLE.matcher(text).replaceAll(" ");
    }
}
