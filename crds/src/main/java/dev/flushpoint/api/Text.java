package dev.flushpoint.api;

import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Makes text from outside safe to show, and long lists short enough to show. */
public final class Text {
    /** A rule or a command in a message. As in Markdown, the span ends at a run of as many backticks as began it. */
    public static final Pattern CODE_SPAN = Pattern.compile("(?<!`)(`+)(?!`)(.+?)(?<!`)\\1(?!`)");

    private static final Pattern UNPRINTABLE =
            Pattern.compile("\\s*[\\p{Cc}\\p{Cf}\\p{Cs}\\p{Zl}\\p{Zp}\\uFFFE\\uFFFF]+\\s*");

    private static final int NAMED = 6;

    private Text() {}

    /**
     * Replaces with a space whatever could move a terminal's cursor, start a line in a log, or make an XML file
     * ill-formed.
     */
    public static String printable(String text) {
        return UNPRINTABLE.matcher(text).replaceAll(" ");
    }

    /** As in {@code a, b and 7 more}. {@code items} may be only the first of the {@code total}. */
    public static String some(List<String> items, int total) {
        List<String> named = items.subList(0, Math.min(items.size(), NAMED));
        return String.join(", ", named) + (total > named.size() ? " and %d more".formatted(total - named.size()) : "");
    }

    public static String some(List<String> items) {
        return some(items, items.size());
    }

    /** As in {@code 1 pod} and {@code 2 pods}. */
    public static String count(int number, String noun) {
        return number + " " + noun + (number == 1 ? "" : "s");
    }

    /** The first items, and then one that counts the rest, as in "and 4 more". */
    public static List<String> first(int most, Collection<String> items) {
        Stream<String> rest =
                items.size() > most ? Stream.of("and %d more".formatted(items.size() - most)) : Stream.empty();
        return Stream.concat(items.stream().limit(most), rest).toList();
    }

    /** A line for each different text, after the names that it is about, as in "a, b: It is full." */
    public static List<String> grouped(Map<String, String> textByName) {
        Map<String, List<String>> names = new LinkedHashMap<>();
        textByName.forEach((name, text) ->
                names.computeIfAbsent(text, _ -> new ArrayList<>()).add(name));
        return names.entrySet().stream()
                .map(group -> some(group.getValue()) + ": " + group.getKey())
                .toList();
    }
}
