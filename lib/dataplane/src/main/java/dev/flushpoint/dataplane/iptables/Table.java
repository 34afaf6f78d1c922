package dev.flushpoint.dataplane.iptables;

import com.google.common.base.Splitter;
import dev.flushpoint.dataplane.rules.RuleParseException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** One iptables table: every chain's rules, whoever owns them. */
record Table(String name, Map<String, List<Rule>> chains) {
    static final Set<String> BUILT_IN = Set.of("PREROUTING", "INPUT", "FORWARD", "OUTPUT", "POSTROUTING");

    static boolean builtIn(String chain) {
        return BUILT_IN.contains(chain);
    }

    static Map<String, Table> parse(String dump) {
        Map<String, Table> tables = new LinkedHashMap<>();
        Table open = null;
        for (String line : Splitter.on('\n').omitEmptyStrings().split(dump)) {
            if (isComment(line)) {
                continue;
            }
            if (open == null) {
                if (!line.matches("\\*[a-z]+")) {
                    throw new RuleParseException("a table", line);
                }
                open = new Table(line.substring(1), new LinkedHashMap<>());
            } else if (line.equals("COMMIT")) {
                tables.put(open.name, open);
                open = null;
            } else {
                open.add(line);
            }
        }
        if (open != null) {
            throw new RuleParseException("COMMIT", "the end of the dump");
        }
        return tables;
    }

    /** Parses the output of {@code iptables -S}, of a table or of one chain. */
    static Table parseListing(String name, String listing) {
        Table table = new Table(name, new LinkedHashMap<>());
        listing.lines().filter(line -> !isComment(line)).forEach(table::add);
        return table;
    }

    /**
     * Both iptables-save and {@code iptables -S} print a comment about "incompatible base-chains" for another owner's
     * base chain, and then the table. If iptables-save cannot show the table at all, it says so only in a comment.
     */
    private static boolean isComment(String line) {
        if (line.startsWith("#") && line.contains("is incompatible")) {
            throw new RuleParseException("a table that iptables can read", line);
        }
        return line.startsWith("#");
    }

    private void add(String line) {
        int start = line.startsWith(":") ? 1 : line.indexOf(' ') + 1;
        int space = line.indexOf(' ', start);
        String chain = line.substring(start, space < 0 ? line.length() : space);
        if ((line.startsWith(":") && space > 0) || line.startsWith("-N ") || line.startsWith("-P ")) {
            chains.put(chain, new ArrayList<>(2));
            return;
        }
        List<Rule> rules = line.startsWith("-A ") ? chains.get(chain) : null;
        if (rules == null) {
            throw new RuleParseException("a chain, or a rule of a declared one", line);
        }
        rules.add(new Rule(space < 0 ? "" : line.substring(space + 1)));
    }

    List<Rule> rules(String chain) {
        return chains.getOrDefault(chain, List.of());
    }

    /** A copy whose chains can be replaced and removed. */
    Table copy() {
        return new Table(name, new LinkedHashMap<>(chains));
    }
}
