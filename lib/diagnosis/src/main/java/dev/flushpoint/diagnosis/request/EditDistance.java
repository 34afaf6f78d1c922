package dev.flushpoint.diagnosis.request;

import java.util.Comparator;
import java.util.Locale;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Compares names by edit distance, to suggest what a user may have meant. */
public final class EditDistance {
    private EditDistance() {}

    public static boolean alike(String a, String b) {
        return a.contains(b) || b.contains(a) || distance(a, b) <= Math.max(2, a.length() / 4);
    }

    public static Comparator<String> from(String wanted) {
        return Comparator.comparingInt(other -> distance(wanted, other));
    }

    public static int distance(String a, String b) {
        return LevenshteinDistance.getDefaultInstance().apply(a.toLowerCase(Locale.ROOT), b.toLowerCase(Locale.ROOT));
    }
}
