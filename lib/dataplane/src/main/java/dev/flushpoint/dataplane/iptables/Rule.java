package dev.flushpoint.dataplane.iptables;

import com.google.common.primitives.Ints;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Frontend;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One iptables rule: its line in a dump, after {@code -A CHAIN}. */
final class Rule {
    private final String text;
    /** Kept, because every check asks each of thousands of dispatch rules for it several times. */
    private @Nullable Frontend destination;

    Rule(String text) {
        this.text = text;
    }

    String text() {
        return text;
    }

    /** The word after a flag, unless the flag is negated or stands inside a quoted string. */
    Optional<String> option(String flag) {
        // Two fast paths handle nearly every rule of a large table without splitting the rule into words.
        int last = text.lastIndexOf(flag + " ");
        if (last < 0) {
            return Optional.empty();
        }
        int value = last + flag.length() + 1;
        if (last > 1
                && text.indexOf(flag + " ") == last
                && text.charAt(last - 1) == ' '
                && text.charAt(last - 2) != '!'
                && text.indexOf('"', last) < 0
                && !text.startsWith("--comment ", last - "--comment ".length())) {
            return Optional.of(text.substring(value, endOfWord(value)));
        }
        String previous = "";
        boolean wanted = false;
        for (String word : words()) {
            if (wanted) {
                return Optional.of(word);
            }
            wanted = word.equals(flag) && !previous.equals("!") && !previous.equals("--comment");
            previous = word;
        }
        return Optional.empty();
    }

    /** A quoted string is one word. */
    List<String> words() {
        List<String> words = new ArrayList<>();
        for (int start = 0; start < text.length(); ) {
            int end = endOfWord(start);
            if (end > start) {
                words.add(text.substring(start, end));
            }
            start = end + 1;
        }
        return words;
    }

    private int endOfWord(int start) {
        boolean quoted = false;
        int at = start;
        while (at < text.length() && (quoted || text.charAt(at) != ' ')) {
            quoted ^= text.charAt(at) == '"';
            at += text.charAt(at) == '\\' ? 2 : 1;
        }
        return Math.min(at, text.length());
    }

    String target() {
        return option("-j").or(() -> option("-g")).orElse("");
    }

    /** For a jump to one of kube-proxy's chains this is the {@link #target}, found in far less time. */
    String lastWord() {
        return text.substring(text.lastIndexOf(' ') + 1);
    }

    /** The one port that the rule matches, and the one address if it names one. Empty if it matches other ports too. */
    Optional<Frontend> destination(IpFamily family) {
        if (destination == null) {
            destination = parseDestination(family).orElse(null);
        }
        return Optional.ofNullable(destination);
    }

    private Optional<Frontend> parseDestination(IpFamily family) {
        String single = family == IpFamily.IPv4 ? "/32" : "/128";
        InetAddress address = option("-d")
                .filter(range -> range.endsWith(single))
                .map(range -> InetAddress.ofLiteral(range.substring(0, range.length() - single.length())))
                .orElse(null);
        return option("--dport")
                .map(Ints::tryParse)
                .flatMap(port -> option("-p")
                        .flatMap(Frontend.Protocol::of)
                        .map(protocol -> new Frontend(family, protocol, address, port)));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Rule rule && text.equals(rule.text);
    }

    @Override
    public int hashCode() {
        return text.hashCode();
    }

    @Override
    public String toString() {
        return text;
    }
}
