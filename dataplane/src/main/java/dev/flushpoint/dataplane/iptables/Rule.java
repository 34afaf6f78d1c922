package dev.flushpoint.dataplane.iptables;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Frontend;
import java.util.Optional;

/** One iptables rule: its line in a dump, after {@code -A CHAIN}. */
record Rule(String text) {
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
        for (int start = 0; start < text.length(); ) {
            int end = endOfWord(start);
            String word = text.substring(start, end);
            if (wanted && !word.isEmpty()) {
                return Optional.of(word);
            }
            wanted = wanted || (word.equals(flag) && !previous.equals("!") && !previous.equals("--comment"));
            previous = word;
            start = end + 1;
        }
        return Optional.empty();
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

    /** The frontend that a rule of KUBE-SERVICES or KUBE-NODEPORTS matches. */
    Optional<Frontend> frontend(IpFamily family, boolean nodePort) {
        return option("--dport").map(port -> {
            String address = nodePort ? null : option("-d").orElse("").replaceFirst("/.*", "");
            return Frontend.parse(family, option("-p").orElse(""), address, port);
        });
    }
}
