package dev.flushpoint.diagnosis.request;

import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Compares names by edit distance, to suggest what a user may have meant. */
public final class EditDistance {
    private EditDistance() {}

    public static boolean alike(String a, String b) {
        return a.contains(b) || b.contains(a) || distance(a, b) <= Math.max(2, a.length() / 4);
    }

    /** The few names that are most like the wanted one. */
    public static List<String> nearest(String wanted, List<String> names) {
        return names.stream()
                .filter(name -> alike(wanted, name))
                .sorted(from(wanted))
                .limit(3)
                .toList();
    }

    public static Comparator<String> from(String wanted) {
        return Comparator.comparingInt(other -> distance(wanted, other));
    }

    public static int distance(String a, String b) {
        return LevenshteinDistance.getDefaultInstance().apply(a.toLowerCase(Locale.ROOT), b.toLowerCase(Locale.ROOT));
    }
}
