package dev.flushpoint.results.healing;

import java.util.Comparator;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A kube-proxy version, without its vendor's suffix. */
public record ProxyVersion(int major, int minor, int patch) implements Comparable<ProxyVersion> {
    private static final Pattern FORM = Pattern.compile("v?(\\d{1,4})\\.(\\d{1,4})\\.(\\d{1,4})(?:[-+].*)?");
    private static final Comparator<ProxyVersion> ORDER = Comparator.comparingInt(ProxyVersion::major)
            .thenComparingInt(ProxyVersion::minor)
            .thenComparingInt(ProxyVersion::patch);

    /** Empty for a build without a version, which calls itself v0.0.0. */
    public static Optional<ProxyVersion> parse(String text) {
        Matcher parts = FORM.matcher(text);
        return !parts.matches() || parts.group(1).equals("0")
                ? Optional.empty()
                : Optional.of(new ProxyVersion(
                        Integer.parseInt(parts.group(1)),
                        Integer.parseInt(parts.group(2)),
                        Integer.parseInt(parts.group(3))));
    }

    @Override
    public int compareTo(ProxyVersion other) {
        return ORDER.compare(this, other);
    }

    @Override
    public String toString() {
        return major + "." + minor + "." + patch;
    }
}
